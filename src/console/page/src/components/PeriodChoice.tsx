import { NativeSelect } from "@mantine/core";
import { go, useRoute } from "../route";
import { today } from "../words";

const MONTHS_KEPT = 14;

/** Sets `period` in the address. Without it, a screen shows the present. */
export function PeriodChoice({ zone }: { zone: string }) {
  const { query, linkWith } = useRoute();
  const now = new Date(today(zone));
  const months = Array.from({ length: MONTHS_KEPT }, (_, back) => {
    const month = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back));
    return {
      value: month.toISOString().slice(0, 7),
      label: month.toLocaleDateString("en-GB", { month: "long", year: "numeric", timeZone: "UTC" }),
    };
  });
  return (
    <NativeSelect
      label="Period"
      data={[{ value: "", label: "Now" }, ...months]}
      value={query.period ?? ""}
      onChange={(event) => go(linkWith({ period: event.target.value }))}
    />
  );
}
