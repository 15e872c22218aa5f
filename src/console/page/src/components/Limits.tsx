import { Progress, Stack, Text } from "@mantine/core";
import type { Details, Price, QuotaUse, Range } from "../types";
import { amount, conditionText, dateAndTime, inTiles, perPeriod, rateText } from "../words";

function Line({ text, note }: { text: string; note?: string }) {
  return (
    <Text size="sm">
      {text}
      {note && <Text span c="dimmed" inherit>{` (${note})`}</Text>}
    </Text>
  );
}

function RangeLines({ range, price }: { range?: Range; price: Price }) {
  if (range?.disallowed) return <Line text="Blocked" />;
  if (!range?.rate && !range?.quotas.length) return <Line text="No limit" />;
  return (
    <>
      {range.quotas.map((quota) => (
        <Line
          key={quota.limit_unit + quota.scope}
          text={`${amount(quota.limit)} units ${perPeriod(quota.limit_unit)}${quota.scope === "account" ? " across all domains" : ""}${quota.on_exceed === "allow" ? ", then billed as overage" : ""}`}
          note={inTiles(quota.limit, price.quota, price.zoom)}
        />
      ))}
      {range.rate && (
        <Line text={`${amount(range.burst ?? 0)} units at once, then ${rateText(range.rate)}`} />
      )}
    </>
  );
}

/** The rules in force, in words. */
export function Limits({ details }: { details: Details }) {
  const rows = details.rules.flatMap((rule) =>
    (rule.time_range.length > 0 ? rule.time_range : [undefined]).map((range) => ({
      condition: conditionText(rule, range),
      range,
    })),
  );
  if (rows.length === 0) return <Line text="No limit" />;
  return (
    <Stack gap={6}>
      {rows.map(({ condition, range }) => (
        <div key={JSON.stringify([condition, range])}>
          {(condition || rows.length > 1) && (
            <Text size="sm" fw={600}>
              {condition || "Otherwise"}
            </Text>
          )}
          <RangeLines range={range} price={details.sample_tile_price} />
        </div>
      ))}
    </Stack>
  );
}

function outlook(quota: QuotaUse, zone: string): string {
  const resets = `Resets ${dateAndTime(quota.resets_at, zone)}.`;
  if (quota.used > quota.limit) return `${amount(quota.used - quota.limit)} over. ${resets}`;
  if (quota.used === quota.limit) return `Used up. ${resets}`;
  if (!quota.exhausts_at) return resets;
  return `Ahead of pace: runs out around ${dateAndTime(quota.exhausts_at, zone)}.`;
}

export function QuotaMeter({ quota, zone }: { quota: QuotaUse; zone: string }) {
  const share = quota.limit > 0 ? Math.min(quota.used / quota.limit, 1) : 1;
  const text = [
    `${amount(quota.used)} of ${amount(quota.limit)} units ${perPeriod(quota.limit_unit)}`,
    quota.scope === "account" && "across all domains",
    quota.rule && `under the rule ${quota.rule}`,
  ]
    .filter(Boolean)
    .join(" ");
  const colour = quota.exhausts_at ? "orange" : "indigo";
  return (
    <Stack gap={4} mb={4}>
      <Text size="sm">{text}</Text>
      <Progress
        value={Math.round(share * 100)}
        color={share === 1 ? "red" : colour}
        aria-label={text}
      />
      <Text size="xs" c="dimmed">
        {outlook(quota, zone)}
      </Text>
    </Stack>
  );
}

export function QuotaMeters({ quotas, zone }: { quotas: QuotaUse[]; zone: string }) {
  return quotas.map((quota) => (
    <QuotaMeter key={`${quota.rule}${quota.limit_unit}${quota.scope}`} quota={quota} zone={zone} />
  ));
}
