import { Text } from "@mantine/core";
import { useState } from "react";
import { ConsumerPicker } from "../components/ConsumerPicker";
import { EntryLink, EntryList } from "../components/EntryList";
import { Listing, Section } from "../components/layout";
import { TierChoice } from "../editing/Entitlement";
import { EntryScreen } from "../editing/EntryScreen";
import { Buttons, SmallButton } from "../editing/fields";
import { useForm } from "../editing/form";
import { amount, asList, asText, counted } from "../words";

export function GroupsScreen() {
  return (
    <EntryList
      noun="group"
      about="A group gives its tier to each member that has no tier or rules of its own."
      target="/groups"
      columns={{
        Tier: (group) =>
          group.quota_tier ? <EntryLink noun="tier" name={asText(group.quota_tier)} /> : "None",
        Members: (group) => amount(asList(group.members).length),
      }}
    />
  );
}

const MEMBERS_AT_ONCE = 200;

function Members() {
  const form = useForm();
  const [shown, setShown] = useState(MEMBERS_AT_ONCE);
  const members = [...new Set(asList(form.get("/members")).map(asText))];
  const add = (name: string) =>
    name && !members.includes(name) && form.set("/members", [...members, name]);
  return (
    <Section title="Members" about="A member who has a tier or rules of its own keeps them.">
      <ConsumerPicker label="Add a member" action="Add" onPick={add} />
      <Listing
        items={members.toReversed().slice(0, shown)}
        keyOf={(name) => name}
        columns={{
          Consumer: (name) => <EntryLink noun="consumer" name={name} />,
          Actions: (name) => (
            <SmallButton
              label={`Remove ${name}`}
              onClick={() =>
                form.set(
                  "/members",
                  members.filter((each) => each !== name),
                )
              }
            >
              Remove
            </SmallButton>
          ),
        }}
        empty="This group has no members yet."
      />
      {members.length > shown && (
        <Buttons>
          <Text size="sm">{`It has ${counted(members.length, "member")}.`}</Text>
          <SmallButton onClick={() => setShown(shown * 4)}>Show more</SmallButton>
        </Buttons>
      )}
    </Section>
  );
}

export function GroupScreen() {
  return (
    <EntryScreen noun="group" collection="/groups">
      <Section title="Limits">
        <TierChoice none="None" />
      </Section>
      <Members />
    </EntryScreen>
  );
}
