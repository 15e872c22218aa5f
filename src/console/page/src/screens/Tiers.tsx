import { Anchor, Group, Text } from "@mantine/core";
import { EntryList } from "../components/EntryList";
import { Limits } from "../components/Limits";
import { Section } from "../components/layout";
import { EntryScreen } from "../editing/EntryScreen";
import { Buttons, NumberField, Row, SmallButton, TextField } from "../editing/fields";
import { useForm } from "../editing/form";
import { AccessFields, ALLOWANCE_KEYS, RuleBuilder } from "../editing/RuleBuilder";
import { link } from "../route";
import { useSession } from "../session";
import type { Details } from "../types";
import { capitalized, counted, TILES_IN_A_MAP } from "../words";

const SETTINGS: Record<string, string> = {
  anonymous: "callers without a key",
  default_tier: "consumers without a tier",
};

function usersText({ use_counts = {} }: Details): string {
  const parts = Object.entries(use_counts).map(
    ([kind, count]) => SETTINGS[kind] ?? counted(count, kind),
  );
  return capitalized(parts.join(", "));
}

function UsedBy({ details }: { details: Details }) {
  const users = details.used_by ?? [];
  const total = Object.values(details.use_counts ?? {}).reduce((sum, count) => sum + count, 0);
  return (
    <Section title="Used by" about={usersText(details) || "Nobody uses this tier yet."}>
      {users.some((user) => user.name) && (
        <Group gap="sm" fz="sm">
          {users
            .filter((user) => user.name)
            .map(({ kind, name, domain }) => (
              <Anchor key={`${kind}/${name}`} href={link(kind, { domain, name })}>
                {kind === "consumer" ? name : `${name} (${kind})`}
              </Anchor>
            ))}
          {total > users.length && (
            <Text size="sm">{`and ${counted(total - users.length, "other")}`}</Text>
          )}
        </Group>
      )}
    </Section>
  );
}

export function TiersScreen() {
  const price = useSession().sample_tile_price;
  return (
    <EntryList
      noun="tier"
      about={`A tier is a named set of limits, and each consumer on it gets the whole amount. Limits count units: a tile at zoom ${price.zoom} in ${price.domain} costs ${counted(price.quota, "unit")}, and a map on a screen is about ${TILES_IN_A_MAP} tiles.`}
      target="/tiers"
      columns={{
        Limits: (tier) => <Limits details={tier["x-console"]} />,
        "Used by": (tier) => usersText(tier["x-console"]) || "Nobody",
      }}
    />
  );
}

function TierLimits() {
  const form = useForm();
  if (form.items("/rules").length > 0) return <RuleBuilder at="/rules" />;
  return (
    <>
      <AccessFields at="" />
      <Buttons>
        <SmallButton onClick={() => form.set("/rules", [form.take("", ALLOWANCE_KEYS)])}>
          Vary by address, domain or time of day
        </SmallButton>
      </Buttons>
    </>
  );
}

export function TierScreen() {
  const { timezone } = useSession();
  return (
    <EntryScreen
      noun="tier"
      collection="/tiers"
      before={(tier) => <UsedBy details={tier["x-console"]} />}
      inUse={(tier) =>
        usersText(tier["x-console"]) !== "" && "A tier that is in use cannot be deleted."
      }
    >
      <Section
        title="Limits"
        about={`The burst and the rate limit speed, and a quota limits the total. Periods and times of day are in ${timezone}.`}
      >
        <TierLimits />
      </Section>
      <Section title="When the server is busy" about="These settings are optional.">
        <Row>
          <TextField
            at="/max_wait"
            label="Longest wait"
            placeholder="As the domain says"
            help="Delays a request that is too fast for up to this long, such as 20s, instead of refusing it"
          />
          <NumberField
            at="/share"
            label="Share"
            placeholder="1"
            help="With 2, a consumer gets twice as much of a busy renderer as one with 1"
          />
          <NumberField
            at="/max_concurrent"
            label="Most requests at a time"
            placeholder="No limit"
            help="How many of a pool's workers one consumer may hold"
          />
        </Row>
      </Section>
    </EntryScreen>
  );
}
