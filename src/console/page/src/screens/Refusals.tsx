import { Anchor, Group, Table, Text, TextInput } from "@mantine/core";
import { path, useApi, withQuery } from "../api";
import { ConsumerPicker } from "../components/ConsumerPicker";
import {
  Dialog,
  Empty,
  Listing,
  Loaded,
  Message,
  Pager,
  Screen,
  Section,
  usePage,
} from "../components/layout";
import { go, useRoute } from "../route";
import { useSession } from "../session";
import type { RefusalDay, RefusalRun, Replay } from "../types";
import { amount, capitalized, counted, sentence, timeOfDay, today, withLocalTimes } from "../words";

const OUTCOMES: Record<string, string> = {
  rate_limited: "Too fast",
  quota_exhausted: "Quota used up",
  too_expensive: "Request too large",
  disallowed: "Not allowed",
  unauthenticated: "Key not accepted",
  bad_request: "Unreadable request",
  no_route: "Unknown path",
  store_unavailable: "Counters unavailable",
  overloaded: "Server busy",
  cancelled: "Client left",
};

function factsOf({ record, limits }: Replay): string[][] {
  const { kind = "", z, x, y, layers } = record.request ?? {};
  const request = [
    capitalized(kind),
    z !== undefined && `${z}/${x}/${y}`,
    layers && `of ${layers.join(", ")}`,
  ];
  return [
    ["Request", request.filter(Boolean).join(" ")],
    ["Price", record.cost ? counted(record.cost, "unit") : ""],
    ["Address", record.address ?? ""],
    ["Channel", record.channel ?? ""],
    ["Limits at that time", limits.join("; ")],
  ].filter(([, value]) => value);
}

function ReplayDialog({ consumer, time }: { consumer: string; time: string }) {
  const { timezone } = useSession();
  const { query, linkWith } = useRoute();
  const answer = useApi<Replay>(path`/consumers/${consumer}/refusals/${time}`);
  return (
    <Dialog
      title={`Why it was refused at ${timeOfDay(time, timezone)}`}
      onClose={() => go(linkWith({ at: null, page: query.page }))}
    >
      <Loaded answer={answer}>
        {(replay) => (
          <>
            {replay.explanation.map((line) => (
              <Text key={line}>{withLocalTimes(line, timezone)}</Text>
            ))}
            <Table data={{ body: factsOf(replay) }} />
            {replay.agrees && (
              <Text size="sm" c="dimmed">
                The request was decided again with the policy and the balances of that moment, and
                the result is the same.
              </Text>
            )}
            {replay.agrees === false && (
              <Message tone="yellow" title="Decided again, the result differs from the record" />
            )}
            {replay.agrees === null && (
              <Message tone="gray" title="It could not be decided again">
                {sentence(replay.not_replayed_because)}
              </Message>
            )}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Day({ consumer, date }: { consumer: string; date: string }) {
  const { timezone } = useSession();
  const { query, linkWith } = useRoute();
  const answer = useApi<RefusalDay>(
    withQuery(path`/consumers/${consumer}/refusals`, { date, ...usePage() }),
  );
  const columns = {
    When: (run: RefusalRun) =>
      [...new Set([run.first, run.last].map((time) => timeOfDay(time, timezone)))].join(" to "),
    Requests: (run: RefusalRun) => amount(run.count),
    Cause: (run: RefusalRun) => (
      <>
        <Text
          size="sm"
          fw={600}
        >{`${OUTCOMES[run.outcome] ?? run.outcome}${run.enforced ? "" : ", but served"}`}</Text>
        <Text size="sm" c="dimmed">
          {capitalized(
            [run.cause, run.domain && `in ${run.domain}`, run.key && `with the key ${run.key}`]
              .filter(Boolean)
              .join(" "),
          )}
        </Text>
      </>
    ),
    Details: (run: RefusalRun) => (
      <Anchor href={linkWith({ at: run.first, page: query.page })}>Explain</Anchor>
    ),
  };
  return (
    <Loaded answer={answer}>
      {(day) => (
        <Section
          title={`${counted(day.count, "refusal")} on ${day.date}`}
          about={
            day.unreadable_lines > 0 &&
            `${counted(day.unreadable_lines, "line")} of the audit trail could not be read.`
          }
        >
          <Listing
            items={day.items}
            keyOf={(run) => JSON.stringify(run)}
            columns={columns}
            empty={`No request of ${consumer} was refused on this day.`}
          />
          <Pager total={day.total} />
        </Section>
      )}
    </Loaded>
  );
}

export function RefusalsScreen() {
  const { timezone } = useSession();
  const { query, linkWith } = useRoute();
  const { consumer, at, date = today(timezone) } = query;
  return (
    <Screen
      title="Refusals"
      about={`Find out why a consumer's requests were refused. Days and times are in ${timezone}.`}
    >
      <Group align="end">
        <ConsumerPicker
          key={consumer}
          label="Consumer"
          action="Show"
          value={consumer ?? ""}
          onPick={(name) => go(linkWith({ consumer: name, date }))}
        />
        <TextInput
          type="date"
          label="Day"
          defaultValue={date}
          onChange={(event) =>
            event.target.value && go(linkWith({ date: event.target.value }), true)
          }
        />
      </Group>
      {consumer ? (
        <Day consumer={consumer} date={date} />
      ) : (
        <Empty>Choose a consumer to see its day.</Empty>
      )}
      {consumer && at && <ReplayDialog consumer={consumer} time={at} />}
    </Screen>
  );
}
