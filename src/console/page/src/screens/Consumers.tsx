import { SimpleGrid, Text } from "@mantine/core";
import { EntryLink, EntryList, Tag } from "../components/EntryList";
import { Limits } from "../components/Limits";
import { LinkButton, Message, Section } from "../components/layout";
import { Entitlement } from "../editing/Entitlement";
import { EntryScreen } from "../editing/EntryScreen";
import {
  AmountField,
  Buttons,
  ChoiceField,
  DateField,
  FlagField,
  Items,
  NumberField,
  Row,
  SmallButton,
  TextField,
} from "../editing/fields";
import { useForm } from "../editing/form";
import { link } from "../route";
import { useSession } from "../session";
import type { Details, Entry } from "../types";
import { asList, asText, today } from "../words";
import { Balance } from "./Balance";
import { Keys } from "./Keys";

function Source({ details }: { details: Details }) {
  const { source, source_group, tier } = details;
  if (!tier) return source === "rate_limiting" ? "Custom rules" : "No tier, so no limit";
  return (
    <>
      Tier <EntryLink noun="tier" name={tier} />
      {source_group && (
        <>
          , from the group <EntryLink noun="group" name={source_group} />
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
    <EntryList
      noun="consumer"
      about="A consumer is a customer or an application, with its own API keys, limits and bill."
      target="/consumers"
      columns={{
        Limits: (consumer) => <Source details={consumer["x-console"]} />,
        Keys: (consumer) => asList(consumer.keys).length + asList(consumer.api_key_sha256).length,
        Status: statusOf,
      }}
    />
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
              Member of <EntryLink noun="group" name={name} />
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
      <Items at="/top_ups" noun="top-up">
        {(at) => (
          <Row>
            <AmountField at={`${at}/units`} label="Units" required />
            <DateField at={`${at}/date`} label="Date" required />
            <TextField at={`${at}/description`} label="Note" help="Such as an order number" />
            {domains.length > 1 && (
              <ChoiceField
                at={`${at}/domain`}
                label="Domain"
                choices={[["", "The only one with a quota"], ...domains]}
              />
            )}
          </Row>
        )}
      </Items>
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
