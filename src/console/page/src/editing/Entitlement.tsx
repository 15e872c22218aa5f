import { Stack, Tabs, Text } from "@mantine/core";
import { useRef, useState } from "react";
import { call, path, useApi } from "../api";
import { Limits } from "../components/Limits";
import { Loaded } from "../components/layout";
import type { Entry, Json, Paged, Saved } from "../types";
import { asText } from "../words";
import { FormDialog } from "./FormDialog";
import { Buttons, ChoiceField, Row, SmallButton, TextField } from "./fields";
import { useForm } from "./form";
import { announceSaved } from "./Review";
import { AllowanceFields, RuleBuilder } from "./RuleBuilder";

function NewTierDialog({
  onClose,
  onMade,
}: {
  onClose: () => void;
  onMade: (name: string) => void;
}) {
  return (
    <FormDialog
      title="Create a tier"
      action="Create tier"
      onClose={onClose}
      onSubmit={async (tier) => {
        const name = asText(tier.name);
        await announceSaved(
          await call<Saved>(path`/tiers/${name}`, {
            method: "PUT",
            body: tier,
            headers: { "If-None-Match": "*" },
          }),
        );
        onMade(name);
      }}
    >
      <TextField at="/name" label="Name" required />
      <AllowanceFields at="" />
    </FormDialog>
  );
}

/** `none` says what it means to choose no tier. */
export function TierChoice({ none }: { none: string }) {
  const form = useForm();
  const [isCreating, setCreating] = useState(false);
  const tiers = useApi<Paged<Entry>>("/tiers?details=true&limit=1000");
  const chosen = tiers.data?.items.find((tier) => tier.name === form.get("/quota_tier"));
  return (
    <Stack gap="sm">
      <Loaded answer={tiers}>
        {({ items }) =>
          items.length === 0 ? (
            <Text size="sm">
              There is no tier yet. A tier is a named set of limits that many can use.
            </Text>
          ) : (
            <Row>
              <ChoiceField
                at="/quota_tier"
                label="Tier"
                choices={[["", none], ...items.map(({ name }) => name)]}
              />
            </Row>
          )
        }
      </Loaded>
      {chosen && <Limits details={chosen["x-console"]} />}
      <Buttons>
        <SmallButton onClick={() => setCreating(true)}>Create a tier</SmallButton>
      </Buttons>
      {isCreating && (
        <NewTierDialog
          onClose={() => setCreating(false)}
          onMade={(name) => form.set("/quota_tier", name)}
        />
      )}
    </Stack>
  );
}

/** A tier or rules of one's own. The tab that is open is the one that applies. */
export function Entitlement({ none }: { none: string }) {
  const form = useForm();
  const tab = form.items("/rate_limiting").length > 0 ? "rate_limiting" : "quota_tier";
  const setAside = useRef<Record<string, Json | undefined>>({});
  function open(other: string | null) {
    if (!other || other === tab) return;
    setAside.current[tab] = form.get(`/${tab}`);
    form.set(`/${tab}`, undefined);
    form.set(
      `/${other}`,
      setAside.current[other] ?? (other === "rate_limiting" ? [{}] : undefined),
    );
  }
  return (
    <Tabs value={tab} onChange={open} keepMounted={false}>
      <Tabs.List mb="sm">
        <Tabs.Tab value="quota_tier">Quota tier</Tabs.Tab>
        <Tabs.Tab value="rate_limiting">Custom rules</Tabs.Tab>
      </Tabs.List>
      <Text size="sm" c="dimmed" mb="sm">
        Only the tab that is open when you save applies.
      </Text>
      <Tabs.Panel value="quota_tier">
        <TierChoice none={none} />
      </Tabs.Panel>
      <Tabs.Panel value="rate_limiting">
        <RuleBuilder at="/rate_limiting" />
      </Tabs.Panel>
    </Tabs>
  );
}
