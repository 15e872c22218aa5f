import { Button, Code, CopyButton, Fieldset, Group, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { call, path } from "../api";
import { Dialog, Listing, Section } from "../components/layout";
import { Entitlement } from "../editing/Entitlement";
import { FormDialog } from "../editing/FormDialog";
import {
  Buttons,
  DateField,
  FlagField,
  ListField,
  Row,
  SmallButton,
  TextField,
} from "../editing/fields";
import { announceSaved } from "../editing/Review";
import { AllowanceFields } from "../editing/RuleBuilder";
import type { Entry, JsonObject, Saved } from "../types";
import { asFlag, asList, asText, capitalized } from "../words";

/** A key under `api_key_sha256` has only its digest. */
type Key = JsonObject;
type Task = { kind: "make" | "restrict" | "rotate" | "revoke"; key: Key };

function nameOf(key: Key): string {
  return asText(key.name) || `Digest ${asText(key.sha256).slice(0, 8)}…`;
}

function restrictionsOf(key: Key): string {
  const clause = (word: string, value: Key[string] | undefined) =>
    asList(value).length > 0 && `${word} ${asList(value).map(asText).join(", ")}`;
  const parts = [
    !asFlag(key.is_active, true) && "suspended",
    clause("expires", key.expires),
    clause("only on", key.origins),
    clause("only from", key.cidr_list),
    clause("only for", key.domains),
    clause("within the tier", key.quota_tier),
    key.rate_limiting && "has limits of its own",
    key.per_visitor && "limits each visitor",
  ];
  return capitalized(parts.filter(Boolean).join("; ")) || "None";
}

function KeyFields() {
  return (
    <>
      <Row>
        <ListField
          at="/origins"
          label="Web sites"
          placeholder="Any site"
          help="Such as *.example.org. Press Enter after each."
        />
        <ListField
          at="/cidr_list"
          label="Addresses"
          placeholder="Any address"
          help="Such as 203.0.113.0/24"
        />
        <ListField at="/domains" label="Domains" placeholder="All domains" />
        <DateField at="/expires" label="Expires" help="The first day on which it no longer works" />
      </Row>
      <FlagField at="/is_active" inverted label="Suspended" />
      <details>
        <summary>Limits on top of the consumer's</summary>
        <Fieldset legend="For this key as a whole" mt="sm">
          <Entitlement none="No further limit" />
        </Fieldset>
        <Fieldset legend="For each visitor's address" mt="sm">
          <AllowanceFields at="/per_visitor" />
        </Fieldset>
      </details>
    </>
  );
}

function NewKeyDialog({ secret, onClose }: { secret: string; onClose: () => void }) {
  return (
    <Dialog title="Copy the new key now" onClose={onClose}>
      <Text size="sm">It is kept nowhere, so it cannot be shown again.</Text>
      <Code block className="lines" fz="md">
        {secret}
      </Code>
      <Group justify="end">
        {navigator.clipboard && (
          <CopyButton value={secret}>
            {({ copied, copy }) => (
              <Button variant="default" onClick={copy}>
                {copied ? "Copied" : "Copy"}
              </Button>
            )}
          </CopyButton>
        )}
        <Button onClick={onClose}>Done</Button>
      </Group>
    </Dialog>
  );
}

function KeyDialog(props: {
  consumer: Entry;
  task: Task;
  onKey: (secret: string) => void;
  onClose: () => void;
}): ReactNode {
  const {
    consumer,
    task: { kind, key },
  } = props;
  const name = nameOf(key);
  const keyPath = path`/keys/${name}`;
  async function send(method: string, below: string, body?: JsonObject) {
    const saved = await call<Saved>(path`/consumers/${consumer.name}` + below, {
      method,
      body,
      headers: { "If-Match": consumer["x-console"].etag },
    });
    await announceSaved(saved);
    if (saved.key) props.onKey(saved.key);
  }
  function revoke() {
    if (key.name) return send("DELETE", keyPath);
    return send("PUT", "", {
      ...consumer,
      api_key_sha256: asList(consumer.api_key_sha256).filter((digest) => digest !== key.sha256),
    });
  }
  const common = { onClose: props.onClose, pointerPrefix: /^\/keys\/\d+/ };
  switch (kind) {
    case "make":
      return (
        <FormDialog
          {...common}
          title="Make a key"
          action="Make key"
          onSubmit={(body) => send("POST", "/keys", body)}
        >
          <TextField
            at="/name"
            label="Name"
            help="What it is for, such as website or backend"
            required
          />
          <KeyFields />
        </FormDialog>
      );
    case "restrict":
      return (
        <FormDialog
          {...common}
          title={`Restrict the key ${name}`}
          action="Save"
          initial={key}
          onSubmit={(body) => send("PUT", keyPath, body)}
        >
          <KeyFields />
        </FormDialog>
      );
    case "rotate":
      return (
        <FormDialog
          {...common}
          title={`Rotate the key ${name}`}
          action="Rotate key"
          onSubmit={(body) => send("POST", `${keyPath}/rotate`, body)}
        >
          <Text size="sm">You get a new key with the same name and restrictions.</Text>
          <DateField
            at="/old_key_expires"
            label="The old key stops working on"
            help="Leave this empty to stop it at once."
          />
        </FormDialog>
      );
    case "revoke":
      return (
        <FormDialog
          {...common}
          danger
          title={`Revoke the key ${name}?`}
          action="Revoke key"
          onSubmit={revoke}
        >
          <Text size="sm">Every request with this key will be refused from now on.</Text>
        </FormDialog>
      );
  }
}

export function Keys({ consumer, canEdit }: { consumer: Entry; canEdit: boolean }) {
  const [task, setTask] = useState<Task | null>(null);
  const [secret, setSecret] = useState("");
  const keys: Key[] = [
    ...(asList(consumer.keys) as Key[]),
    ...asList(consumer.api_key_sha256).map((sha256) => ({ sha256 })),
  ];
  const actions = (key: Key) => (
    <Buttons>
      {(key.name ? (["restrict", "rotate", "revoke"] as const) : (["revoke"] as const)).map(
        (kind) => (
          <SmallButton
            key={kind}
            label={`${capitalized(kind)} ${nameOf(key)}`}
            onClick={() => setTask({ kind, key })}
          >
            {capitalized(kind)}
          </SmallButton>
        ),
      )}
    </Buttons>
  );
  return (
    <Section
      title="API keys"
      about="All keys share the consumer's limits and bill. A change to a key is saved at once."
      actions={
        canEdit && (
          <SmallButton onClick={() => setTask({ kind: "make", key: {} })}>Make a key</SmallButton>
        )
      }
    >
      <Listing
        items={keys}
        keyOf={(key) => asText(key.sha256)}
        columns={{
          Key: nameOf,
          Restrictions: restrictionsOf,
          ...(canEdit && { Actions: actions }),
        }}
        empty="This consumer has no key yet."
      />
      {task && (
        <KeyDialog
          consumer={consumer}
          task={task}
          onKey={setSecret}
          onClose={() => setTask(null)}
        />
      )}
      {secret && !task && <NewKeyDialog secret={secret} onClose={() => setSecret("")} />}
    </Section>
  );
}
