import { Anchor, Fieldset, SimpleGrid, Stack, Text } from "@mantine/core";
import { EntryList, Tag, TierLink } from "../components/EntryList";
import { Limits } from "../components/Limits";
import { LinkButton, Message, Screen, Section } from "../components/layout";
import { Entitlement } from "../editing/Entitlement";
import { EntryScreen } from "../editing/EntryScreen";
import {
  AmountField,
  Buttons,
  ChoiceField,
  DateField,
  FlagField,
  NumberField,
  Row,
  SmallButton,
  TextField,
} from "../editing/fields";
import { useForm } from "../editing/form";
import { link } from "../route";
import { useIsAdmin, useSession } from "../session";
import type { Details, Entry } from "../types";
import { asList, asText, today } from "../words";
import { Balance } from "./Balance";
import { Keys } from "./Keys";

function GroupLink({ name }: { name: string }) {
  return <Anchor href={link("group", { name })}>{name}</Anchor>;
}

function Source({ details }: { details: Details }) {
  const { source, source_group, tier } = details;
  if (!tier) return source === "rate_limiting" ? "Custom rules" : "No tier, so no limit";
  return (
    <>
      Tier <TierLink name={tier} />
      {source_group && (
        <>
          , from the group <GroupLink name={source_group} />
        </>
      )}
      {source === "default_tier" && ", which is the default"}
    </>
  );
}

function statusOf(consumer: Entry) {
  const { active, expired } = consumer["x-console"];
  if (!active || expired) return <Tag>{active ? "Expired" : "Suspended"}</Tag>;
  return consumer.expires ? `Active until ${asText(consumer.expires)}` : "Active";
}

export function ConsumersScreen() {
  return (
    <Screen
      title="Consumers"
      about="A consumer is a customer or an application, with its own API keys, limits and bill."
      actions={
        useIsAdmin() && (
          <LinkButton primary href={link("consumer")}>
            New consumer
          </LinkButton>
        )
      }
    >
      <EntryList
        noun="consumer"
        target="/consumers"
        columns={{
          Limits: (consumer) => <Source details={consumer["x-console"]} />,
          Keys: (consumer) => asList(consumer.keys).length + asList(consumer.api_key_sha256).length,
          Status: statusOf,
        }}
      />
    </Screen>
  );
}

function Overview({ consumer }: { consumer: Entry }) {
  const details = consumer["x-console"];
  return (
    <>
      {(!details.active || details.expired) && (
        <Message
          tone="yellow"
          title={details.active ? "This consumer has expired" : "This consumer is suspended"}
        >
          All of its requests are refused.
        </Message>
      )}
      <SimpleGrid cols={{ base: 1, sm: 2 }}>
        <Section title="Limits in force" about={<Source details={details} />}>
          <Limits details={details} />
          {asList(consumer.top_ups).length > 0 && (
            <Text size="sm">Its top-ups come on top of this, each in its own period.</Text>
          )}
          {details.groups?.map((name) => (
            <Text key={name} size="sm">
              Member of <GroupLink name={name} />
            </Text>
          ))}
        </Section>
        <Balance consumer={consumer.name} />
      </SimpleGrid>
    </>
  );
}

function TopUps() {
  const form = useForm();
  const { domains, timezone } = useSession();
  return (
    <Section
      title="Top-ups"
      about="A top-up raises the longest quota, for the one period that holds its date."
    >
      {form.items("/top_ups").map((at, index) => (
        <Fieldset key={at} legend={`Top-up ${index + 1}`}>
          <Stack gap="sm">
            <Row>
              <AmountField at={`${at}/units`} label="Units" required />
              <DateField at={`${at}/date`} label="Date" required />
              <TextField at={`${at}/description`} label="Note" help="Such as an order number" />
              {domains.length > 1 && (
                <ChoiceField
                  at={`${at}/domain`}
                  label="Domain"
                  choices={[
                    ["", "The only one with a quota"],
                    ...domains.map((each): [string, string] => [each, each]),
                  ]}
                />
              )}
            </Row>
            <Buttons>
              <SmallButton onClick={() => form.set(at, undefined)}>Remove this top-up</SmallButton>
            </Buttons>
          </Stack>
        </Fieldset>
      ))}
      <Buttons>
        <SmallButton onClick={() => form.append("/top_ups", { date: today(timezone) })}>
          Add a top-up
        </SmallButton>
      </Buttons>
    </Section>
  );
}

export function ConsumerScreen() {
  const { timezone } = useSession();
  return (
    <EntryScreen
      noun="consumer"
      collection="/consumers"
      actions={({ name }) => (
        <>
          <LinkButton href={link("usage", { consumer: name })}>See usage</LinkButton>
          <LinkButton href={link("refusals", { consumer: name })}>See refusals</LinkButton>
        </>
      )}
      before={(consumer) => <Overview consumer={consumer} />}
      after={(consumer, canEdit) => <Keys consumer={consumer} canEdit={canEdit} />}
      inUse={(consumer) =>
        Boolean(consumer["x-console"].groups?.length) &&
        "Take it out of its groups before you delete it."
      }
      basics={
        <>
          <DateField
            at="/expires"
            label="Expires"
            help={`The first day on which it no longer works, in ${timezone}`}
          />
          <NumberField
            at="/billing_day"
            label="Billing day"
            placeholder="1"
            help="The day of the month on which its bill and monthly quotas start"
          />
          <FlagField
            at="/is_active"
            inverted
            label="Suspended"
            help="Refuses all of its requests"
          />
        </>
      }
    >
      <Section title="Limits">
        <Entitlement none="None: its group's tier, or the default" />
      </Section>
      <TopUps />
    </EntryScreen>
  );
}
