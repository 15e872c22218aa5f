import { Anchor, Button, Group } from "@mantine/core";
import { download, useApi, withQuery } from "../api";
import { ConsumerPicker } from "../components/ConsumerPicker";
import { History } from "../components/History";
import { QuotaMeters } from "../components/Limits";
import { LinkButton, Message, PagedListing, Screen, Section, usePage } from "../components/layout";
import { PeriodChoice } from "../components/PeriodChoice";
import { useAttempt } from "../editing/attempt";
import { go, link, useRoute } from "../route";
import { useSession } from "../session";
import type { Paged, Usage } from "../types";
import { amount, sentence, today } from "../words";

function paceOf(row: Usage): string {
  const paces = row.quotas.flatMap((quota) => quota.pace ?? []);
  return paces.length > 0 ? `${Math.max(...paces).toFixed(1)}×` : "";
}

export function UsageScreen() {
  const { timezone } = useSession();
  const { query, linkWith } = useRoute();
  const { consumer, period } = query;
  const usage = useApi<Paged<Usage>>(withQuery("/usage", { consumer, period, ...usePage() }));
  const csv = useAttempt();
  const month = period ?? today(timezone).slice(0, 7);
  const columns = {
    Consumer: (row: Usage) =>
      row.listed ? (
        <Anchor href={link("consumer", { name: row.consumer })} fw={600}>
          {row.consumer}
        </Anchor>
      ) : (
        row.consumer
      ),
    Domain: (row: Usage) => row.domain,
    Quotas: (row: Usage) => <QuotaMeters quotas={row.quotas} zone={timezone} />,
    Pace: paceOf,
    "Billed units": (row: Usage) => amount(row.metered),
  };
  return (
    <Screen
      title="Usage"
      about={`Days and times are in ${timezone}.`}
      actions={
        <Button
          variant="default"
          loading={csv.busy}
          onClick={() =>
            csv.run(() =>
              download(withQuery("/usage.csv", { consumer, period: month }), `usage-${month}.csv`),
            )
          }
        >{`Download ${month} as CSV`}</Button>
      }
    >
      {csv.error && <Message title="The download failed">{sentence(csv.error.message)}</Message>}
      <Group align="end">
        <PeriodChoice zone={timezone} />
        <ConsumerPicker
          key={consumer}
          label="Consumer"
          action="Show"
          value={consumer ?? ""}
          onPick={(name) => go(linkWith({ consumer: name }))}
        />
        {consumer && <LinkButton href={linkWith({ consumer: null })}>Show all</LinkButton>}
      </Group>
      <History
        target="/usage/history"
        query={{ consumer, period }}
        absent="There is no history to show. To keep one, add history=on to the store's URL, for the servers and for the console."
      />
      <Section
        title="Who is ahead of pace"
        about="At a pace above 1, a quota runs out before its period ends. The fastest come first."
      >
        <PagedListing
          answer={usage}
          keyOf={(row) => JSON.stringify([row.consumer, row.domain])}
          columns={columns}
          empty="Nobody has limits, or has used anything in this period."
        />
      </Section>
    </Screen>
  );
}
