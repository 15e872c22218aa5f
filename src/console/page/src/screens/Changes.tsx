import { Anchor, Button, Paper } from "@mantine/core";
import { path, useApi, withQuery } from "../api";
import { Diff } from "../components/Diff";
import { Empty, Loaded, PagedListing, Screen, Section, usePage } from "../components/layout";
import { Failure } from "../editing/attempt";
import { useReview } from "../editing/Review";
import { go, link, useRoute } from "../route";
import { useIsAdmin, useSession } from "../session";
import type { Paged, Version, VersionDetails } from "../types";
import { dateAndTime } from "../words";

export function ChangesScreen() {
  const { file, timezone } = useSession();
  const answer = useApi<Paged<Version>>(withQuery("/versions", usePage()));
  const columns = {
    Version: ({ version }: Version) => (
      <Anchor href={link("version", { name: version })} fw={600}>{`Version ${version}`}</Anchor>
    ),
    Change: (each: Version) => each.summary,
    By: (each: Version) => each.by,
    When: (each: Version) => dateAndTime(each.time, timezone),
  };
  return (
    <Screen
      title="Changes"
      about={`The latest versions of ${file}. Open one to see what it changed, or to go back to it. Times are in ${timezone}.`}
    >
      <Paper withBorder p="md">
        <PagedListing
          answer={answer}
          keyOf={(each) => String(each.version)}
          columns={columns}
          empty="Nothing has been saved here yet."
        />
      </Paper>
    </Screen>
  );
}

export function VersionScreen() {
  const { timezone } = useSession();
  const number = useRoute().query.name ?? "";
  const answer = useApi<VersionDetails>(path`/versions/${number}`);
  const review = useReview();
  const { data } = answer;
  const restore = ({ file_etag }: VersionDetails) =>
    review.propose({
      target: path`/versions/${number}/restore`,
      method: "POST",
      headers: { "If-Match": file_etag },
      title: `Undo every change after version ${number}?`,
      action: "Go back",
      onSaved: () => go(link("changes")),
    });
  return (
    <Screen
      title={`Version ${number}`}
      about={
        data &&
        `${data.by ? `Saved by ${data.by}` : "Noticed"} on ${dateAndTime(data.time, timezone)}.${data.is_current ? " The file is like this now." : ""}`
      }
      actions={
        useIsAdmin() &&
        data &&
        !data.is_current && (
          <Button loading={review.busy} onClick={() => restore(data)}>
            Go back to this version
          </Button>
        )
      }
    >
      <Failure error={review.error} />
      <Loaded answer={answer}>
        {({ summary, changes }) => (
          <Section title={summary}>
            {changes.total > 0 ? (
              <Diff changes={changes} />
            ) : (
              <Empty>There are no differences to show.</Empty>
            )}
          </Section>
        )}
      </Loaded>
      {review.dialog}
    </Screen>
  );
}
