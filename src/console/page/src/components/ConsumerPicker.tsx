import { Autocomplete, Button, Group } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useState } from "react";
import { useApi, withQuery } from "../api";
import type { Paged } from "../types";

/** Suggests names while one types. Without a `value`, it clears itself after each choice. */
export function ConsumerPicker(props: {
  label: string;
  action: string;
  value?: string;
  onPick: (name: string) => void;
}) {
  const [text, setText] = useState(props.value ?? "");
  const [search] = useDebouncedValue(text, 150);
  const { data } = useApi<Paged<{ name: string }>>(withQuery("/consumers", { search, limit: 8 }), {
    keepPreviousData: true,
  });
  function pick(name: string) {
    props.onPick(name);
    // The library puts a chosen suggestion into the field after this call.
    if (props.value === undefined) queueMicrotask(() => setText(""));
  }
  return (
    <Group align="end" gap="xs" wrap="nowrap">
      <Autocomplete
        label={props.label}
        placeholder="Type a name"
        value={text}
        onChange={setText}
        data={data?.items.map((each) => each.name)}
        filter={({ options }) => options}
        openOnFocus={false}
        comboboxProps={{ withinPortal: false }}
        onOptionSubmit={pick}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.currentTarget.getAttribute("aria-activedescendant"))
            return;
          event.preventDefault();
          pick(text);
        }}
      />
      <Button variant="default" flex="none" onClick={() => pick(text)}>
        {props.action}
      </Button>
    </Group>
  );
}
