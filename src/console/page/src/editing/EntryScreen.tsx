import { Button, Fieldset, Group, Paper, Stack, Text } from "@mantine/core";
import { type FormEvent, type ReactNode, useEffect, useState } from "react";
import { type Options, type Query, useApi } from "../api";
import { Loaded, Message, Screen, Section } from "../components/layout";
import { go, link, useRoute } from "../route";
import { useIsAdmin, useSession } from "../session";
import type { Entry, JsonObject } from "../types";
import { asText } from "../words";
import { Failure } from "./attempt";
import { Row, TextField } from "./fields";
import { FormContext, merged } from "./form";
import { useReview } from "./Review";

/** What was typed, and the entry that it was typed over. */
type Edit = { base: JsonObject; draft: JsonObject };

/** Unsaved forms, which are still there when one comes back from another screen. */
const unsaved = new Map<string, Edit>();
addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

type Props = {
  /** Also the name of this screen. With an "s", it is that of the list. */
  noun: string;
  collection: string;
  linkQuery?: Query;
  actions?: (entry: Entry) => ReactNode;
  /** Above and below the form. Only an entry that exists has them. */
  before?: (entry: Entry) => ReactNode;
  after?: (entry: Entry, canEdit: boolean) => ReactNode;
  /** Why it cannot be deleted now, if so. */
  inUse?: (entry: Entry) => string | false;
  /** Fields beside its name and description. */
  basics?: ReactNode;
  children: ReactNode;
};

/** If the entry changes on the server meanwhile, what was typed is carried over to the new one. */
function useDraft(id: string, entry?: Entry) {
  const [edit, setEdit] = useState(() => unsaved.get(id));
  const saved: JsonObject = { ...entry };
  delete saved["x-console"];
  const current = (known?: Edit) => (known ? merged(known.base, known.draft, saved) : saved);
  const draft = current(edit);
  const isChanged = JSON.stringify(draft) !== JSON.stringify(saved);
  useEffect(() => {
    if (edit && isChanged) unsaved.set(id, edit);
    else unsaved.delete(id);
  }, [id, edit, isChanged]);
  return {
    draft,
    isChanged,
    setDraft: (change: (draft: JsonObject) => JsonObject) =>
      setEdit((known) => ({ base: saved, draft: change(current(known)) })),
    discard() {
      unsaved.delete(id);
      setEdit(undefined);
    },
  };
}

function EntryForm({ entry, ...props }: Props & { entry?: Entry }) {
  const { noun, collection, linkQuery } = props;
  const session = useSession();
  const details = entry?.["x-console"];
  const canEdit = useIsAdmin() && !details?.read_only;
  const { draft, setDraft, isChanged, discard } = useDraft(
    `${collection}/${entry?.name ?? ""}`,
    entry,
  );
  const review = useReview();
  const name = asText(draft.name);
  const target = `${collection}/${encodeURIComponent(name)}`;
  const headers: Record<string, string> = details
    ? { "If-Match": details.etag }
    : { "If-None-Match": "*" };
  const inUse = entry && props.inUse?.(entry);

  /** `next` is where to go once it is done. */
  function propose(action: string, options: Options, next: string) {
    const onSaved = () => {
      discard();
      go(next, true);
    };
    const title = `${action} the ${noun} ${name}?`;
    review.propose({ ...options, target, headers, title, action, onSaved });
  }

  function save(event: FormEvent) {
    event.preventDefault();
    propose("Save", { method: "PUT", body: draft }, link(noun, { ...linkQuery, name }));
  }

  const remove = () => propose("Delete", { method: "DELETE" }, link(`${noun}s`, linkQuery));

  return (
    <>
      {details?.read_only && (
        <Message tone="gray" title={`This ${noun} is read-only here`}>
          {`It is written in ${details.file}, at line ${details.line}. The console changes only ${session.file}.`}
        </Message>
      )}
      {entry && props.before?.(entry)}
      <FormContext
        value={{
          draft,
          setDraft,
          diagnostics: review.error?.diagnostics ?? [],
          price: details?.sample_tile_price ?? session.sample_tile_price,
        }}
      >
        <Stack component="form" onSubmit={save}>
          <Fieldset variant="unstyled" disabled={!canEdit} miw={0} m={0}>
            <Stack>
              <Section title="Details">
                <Row>
                  {!entry && (
                    <TextField
                      at="/name"
                      label="Name"
                      help="It cannot be changed later."
                      required
                    />
                  )}
                  <TextField at="/description" label="Description" />
                  {props.basics}
                </Row>
              </Section>
              {props.children}
            </Stack>
          </Fieldset>
          <Failure error={review.error} />
          {canEdit && (
            <Paper withBorder p="sm" className={isChanged ? "save-bar" : undefined}>
              <Group gap="sm">
                <Button type="submit" loading={review.busy}>
                  Review and save
                </Button>
                {isChanged && (
                  <Button
                    variant="default"
                    onClick={() => {
                      discard();
                      review.clear();
                    }}
                  >
                    Discard changes
                  </Button>
                )}
                {entry && !isChanged && (
                  <Group ml="auto" gap="sm">
                    {inUse && (
                      <Text size="sm" c="dimmed">
                        {inUse}
                      </Text>
                    )}
                    <Button
                      variant="default"
                      disabled={Boolean(inUse)}
                      onClick={remove}
                    >{`Delete ${noun}`}</Button>
                  </Group>
                )}
              </Group>
            </Paper>
          )}
        </Stack>
      </FormContext>
      {review.dialog}
      {entry && props.after?.(entry, canEdit)}
    </>
  );
}

/** Shows and edits the entry that the address names, or makes a new one if it names none. */
export function EntryScreen(props: Props) {
  const { name } = useRoute().query;
  // It is not read again unasked, so that someone else's change is noticed at the save.
  const answer = useApi<Entry>(
    name ? `${props.collection}/${encodeURIComponent(name)}?details=true` : null,
    { revalidateOnFocus: false, revalidateOnReconnect: false },
  );
  return (
    <Screen
      title={name ?? `New ${props.noun}`}
      actions={answer.data && props.actions?.(answer.data)}
    >
      {name && !answer.data ? (
        <Loaded answer={answer}>{() => null}</Loaded>
      ) : (
        <EntryForm {...props} entry={answer.data} />
      )}
    </Screen>
  );
}
