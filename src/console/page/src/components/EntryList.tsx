import { Anchor, Badge, Paper, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type ReactNode, useEffect, useState } from "react";
import { type Query, useApi, withQuery } from "../api";
import { go, link, useRoute } from "../route";
import type { Entry, Paged } from "../types";
import { asText, capitalized } from "../words";
import { Listing, Loaded, Pager, usePage } from "./layout";

export function TierLink({ name }: { name: string }) {
  return <Anchor href={link("tier", { name })}>{name}</Anchor>;
}

export function Tag({ children }: { children: ReactNode }) {
  return (
    <Badge variant="default" tt="none" fw={500} size="md" ml={6}>
      {children}
    </Badge>
  );
}

/** A searchable table of entries. `noun` is also the name of the screen that each links to. */
export function EntryList(props: {
  noun: string;
  target: string;
  linkQuery?: Query;
  columns: Record<string, (entry: Entry) => ReactNode>;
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
  return (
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
      <Loaded answer={answer}>
        {({ items, total }) => (
          <>
            <Listing
              items={items}
              keyOf={(entry) => entry.name}
              columns={{ [capitalized(props.noun)]: nameCell, ...props.columns }}
              empty={
                search
                  ? `No ${props.noun} matches your search.`
                  : `There are no ${props.noun}s yet.`
              }
            />
            <Pager total={total} />
          </>
        )}
      </Loaded>
    </Paper>
  );
}
