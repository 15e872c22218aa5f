import { Anchor, Badge, Paper, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type ReactNode, useEffect, useState } from "react";
import { type Query, useApi, withQuery } from "../api";
import { go, link, useRoute } from "../route";
import { useIsAdmin } from "../session";
import type { Entry, Paged } from "../types";
import { asText, capitalized } from "../words";
import { LinkButton, PagedListing, Screen, usePage } from "./layout";

export function EntryLink({ noun, name }: { noun: string; name: string }) {
  return <Anchor href={link(noun, { name })}>{name}</Anchor>;
}

export function Tag({ children }: { children: ReactNode }) {
  return (
    <Badge variant="default" tt="none" fw={500} size="md" ml={6}>
      {children}
    </Badge>
  );
}

/** A screen with a searchable table of entries. `noun` also names the screen that each links to. */
export function EntryList(props: {
  noun: string;
  about: string;
  target: string;
  linkQuery?: Query;
  columns: Record<string, (entry: Entry) => ReactNode>;
  /** Above the table. */
  children?: ReactNode;
}) {
  const { query, linkWith } = useRoute();
  // The address changes a moment after a keystroke, which is too late for the field.
  const [typed, setTyped] = useState("");
  useEffect(() => setTyped(query.search ?? ""), [query.search]);
  const [search] = useDebouncedValue(query.search, 150);
  const answer = useApi<Paged<Entry>>(
    withQuery(props.target, { details: true, search, ...usePage() }),
    { keepPreviousData: true },
  );
  const nameCell = (entry: Entry) => (
    <>
      <Anchor href={link(props.noun, { ...props.linkQuery, name: entry.name })} fw={600}>
        {entry.name}
      </Anchor>
      {entry["x-console"].read_only && <Tag>Read-only</Tag>}
      {entry.description && (
        <Text size="sm" c="dimmed">
          {asText(entry.description)}
        </Text>
      )}
    </>
  );
  const add = useIsAdmin() && (
    <LinkButton primary href={link(props.noun, props.linkQuery)}>{`New ${props.noun}`}</LinkButton>
  );
  return (
    <Screen title={`${capitalized(props.noun)}s`} about={props.about} actions={add}>
      {props.children}
      <Paper withBorder p="md">
        <TextInput
          type="search"
          aria-label={`Search ${props.noun}s`}
          placeholder={`Search ${props.noun}s`}
          maw="22rem"
          mb="xs"
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value);
            go(linkWith({ search: event.target.value }), true);
          }}
        />
        <PagedListing
          answer={answer}
          keyOf={(entry) => entry.name}
          columns={{ [capitalized(props.noun)]: nameCell, ...props.columns }}
          empty={
            search ? `No ${props.noun} matches your search.` : `There are no ${props.noun}s yet.`
          }
        />
      </Paper>
    </Screen>
  );
}
