import { Code, NativeSelect } from "@mantine/core";
import { path } from "../api";
import { EntryLink, EntryList } from "../components/EntryList";
import { Limits } from "../components/Limits";
import { Section } from "../components/layout";
import { Entitlement } from "../editing/Entitlement";
import { EntryScreen } from "../editing/EntryScreen";
import { ChoiceField, FlagField, TextField } from "../editing/fields";
import { go, link, useRoute } from "../route";
import { useSession } from "../session";
import type { Details } from "../types";
import { asText } from "../words";

function useDomain(): string {
  const { domains } = useSession();
  return useRoute().query.domain ?? domains[0] ?? "";
}

function Source({ details }: { details: Details }) {
  if (details.tier)
    return (
      <>
        Tier <EntryLink noun="tier" name={details.tier} />
      </>
    );
  return details.rules.length > 0 ? "Custom rules" : "Only each caller's own";
}

export function ChannelsScreen() {
  const { domains } = useSession();
  const domain = useDomain();
  return (
    <EntryList
      noun="channel"
      about="A channel is a URL pattern that your server offers. Channels belong to a domain, which has its own prices and counts."
      target={path`/domains/${domain}/channels`}
      linkQuery={{ domain }}
      columns={{
        Path: (channel) => <Code>{asText(channel.url_path)}</Code>,
        Limits: (channel) => <Source details={channel["x-console"]} />,
      }}
    >
      {domains.length > 1 && (
        <NativeSelect
          label="Domain"
          maw="22rem"
          data={domains}
          value={domain}
          onChange={(event) => go(link("channels", { domain: event.target.value }))}
        />
      )}
    </EntryList>
  );
}

export function ChannelScreen() {
  const domain = useDomain();
  return (
    <EntryScreen
      noun="channel"
      collection={path`/domains/${domain}/channels`}
      linkQuery={{ domain }}
      before={({ "x-console": details }) => (
        <Section title="Limits in force" about={<Source details={details} />}>
          {details.rules.length > 0 && <Limits details={details} />}
        </Section>
      )}
      basics={
        <>
          <TextField at="/url_path" label="Path" help="Such as /tiles/{z}/{x}/{y}.png" required />
          <ChoiceField
            at="/protocol"
            label="Protocol"
            usual="none"
            choices={[
              ["", "Tiles, or anything else"],
              ["ows", "WMS, WMTS, WFS or WCS"],
              ["ogcapi", "OGC API"],
              ["arcgis", "ArcGIS"],
            ]}
          />
          <FlagField at="/free" label="Free" help="Its requests need no key and cost nothing" />
        </>
      }
    >
      <Section
        title="Limits"
        about="All callers of this channel share these limits, and their own still apply."
      >
        <Entitlement none="No shared limit" />
      </Section>
    </EntryScreen>
  );
}
