import { Button, Group, Stack } from "@mantine/core";
import { type FormEvent, type ReactNode, useState } from "react";
import { Dialog } from "../components/layout";
import { useSession } from "../session";
import type { JsonObject } from "../types";
import { Failure, useAttempt } from "./attempt";
import { FormContext } from "./form";

/** A small form that is sent at once. It closes on success, and keeps what was typed on failure. */
export function FormDialog(props: {
  title: string;
  action: string;
  danger?: boolean;
  initial?: JsonObject;
  /** What the server's pointers have in front of this form's own. */
  pointerPrefix?: RegExp;
  onSubmit: (draft: JsonObject) => Promise<void>;
  onClose: () => void;
  children: ReactNode;
}) {
  const price = useSession().sample_tile_price;
  const [draft, setDraft] = useState(props.initial ?? {});
  const attempt = useAttempt();
  const diagnostics = (attempt.error?.diagnostics ?? []).map((each) => ({
    ...each,
    pointer: each.pointer?.replace(props.pointerPrefix ?? "", "") ?? null,
  }));
  function submit(event: FormEvent) {
    event.preventDefault();
    event.stopPropagation(); // React would pass it on to a form that has opened this one.
    attempt.run(() => props.onSubmit(draft).then(props.onClose));
  }
  return (
    <Dialog title={props.title} onClose={props.onClose}>
      <FormContext value={{ draft, setDraft, diagnostics, price }}>
        <Stack component="form" onSubmit={submit}>
          {props.children}
          <Failure error={attempt.error} />
          <Group justify="end">
            <Button variant="default" onClick={props.onClose}>
              Cancel
            </Button>
            <Button type="submit" color={props.danger ? "red.9" : undefined} loading={attempt.busy}>
              {props.action}
            </Button>
          </Group>
        </Stack>
      </FormContext>
    </Dialog>
  );
}
