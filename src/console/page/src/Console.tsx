import { Button, Group } from "@mantine/core";
import type { ComponentType } from "react";
import { Frame, SignedIn } from "./components/Frame";
import { Empty, Message, Screen } from "./components/layout";
import { link, useRoute } from "./route";
import { ChangesScreen, VersionScreen } from "./screens/Changes";
import { ChannelScreen, ChannelsScreen } from "./screens/Channels";
import { ConsumerScreen, ConsumersScreen } from "./screens/Consumers";
import { GroupScreen, GroupsScreen } from "./screens/Groups";
import { RefusalsScreen } from "./screens/Refusals";
import { TierScreen, TiersScreen } from "./screens/Tiers";
import { UsageScreen } from "./screens/Usage";
import { SessionContext } from "./session";
import type { Session } from "./types";
import { capitalized } from "./words";

/** The screens under each item of the menu. The first is the one that the item leads to. */
const MENU: Record<string, Record<string, ComponentType>> = {
  tiers: { tiers: TiersScreen, tier: TierScreen },
  consumers: { consumers: ConsumersScreen, consumer: ConsumerScreen },
  groups: { groups: GroupsScreen, group: GroupScreen },
  channels: { channels: ChannelsScreen, channel: ChannelScreen },
  usage: { usage: UsageScreen },
  refusals: { refusals: RefusalsScreen },
  changes: { changes: ChangesScreen, version: VersionScreen },
};

function NoSuchScreen() {
  return (
    <Screen title="No such page">
      <Empty>This link leads nowhere. Choose a page from the menu.</Empty>
    </Screen>
  );
}

function Screens({ session }: { session: Session }) {
  const route = useRoute();
  const screen = route.screen || "tiers";
  const [current, screens] =
    Object.entries(MENU).find(([, each]) => Object.hasOwn(each, screen)) ?? [];
  const Shown = screens?.[screen] ?? NoSuchScreen;
  const menu = (
    <Group component="nav" gap={4} aria-label="Main">
      {Object.keys(MENU).map((item) => (
        <Button
          key={item}
          component="a"
          href={link(item)}
          size="compact-md"
          fz="sm"
          fw={500}
          bd={0}
          variant={item === current ? "filled" : "default"}
          aria-current={item === current ? "page" : undefined}
        >
          {capitalized(item)}
        </Button>
      ))}
    </Group>
  );
  return (
    <SessionContext value={session}>
      <Frame product="tilegate" menu={menu} user={`${session.name} (${session.role})`}>
        {session.policy_error && (
          <Message title="The policy on disk has errors">
            You see its last valid version. Changes cannot be saved until someone mends the file.
            {`\n${session.policy_error}`}
          </Message>
        )}
        <Shown key={JSON.stringify([screen, route.query.name, route.query.domain])} />
      </Frame>
    </SessionContext>
  );
}

export function Console() {
  return (
    <SignedIn<Session>
      target="/session"
      title="Sign in to tilegate"
      label="Token"
      help="Whoever runs this console can give you a token."
    >
      {(session) => <Screens session={session} />}
    </SignedIn>
  );
}
