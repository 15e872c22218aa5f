// A customer's own page.

import { Group, SimpleGrid, Text } from "@mantine/core";
import { Frame, SignedIn } from "../components/Frame";
import { History } from "../components/History";
import { QuotaMeter } from "../components/Limits";
import { Listing, Screen, Section } from "../components/layout";
import { PeriodChoice } from "../components/PeriodChoice";
import { useRoute } from "../route";
import type { Account, AccountDomain } from "../types";
import { amount, counted, inTiles } from "../words";

const STREET_ZOOM = 14;

/** Runs of zooms that cost the same. */
function priceRows(prices: number[]) {
  const starts = prices.flatMap((price, zoom) =>
    price === prices[zoom - 1] ? [] : [{ zoom, price }],
  );
  return starts.map(({ zoom, price }, index) => {
    const next = starts[index + 1]?.zoom;
    if (next === undefined) return { zooms: `${zoom} and deeper`, price };
    return { zooms: next === zoom + 1 ? `${zoom}` : `${zoom} to ${next - 1}`, price };
  });
}

function Allowance({ domain, zone }: { domain: AccountDomain; zone: string }) {
  if (!domain.limits)
    return <Text size="sm">You have no access to this from your present address.</Text>;
  const { bucket, quotas } = domain.limits;
  if (!bucket && quotas.length === 0) return <Text size="sm">You have no limit here.</Text>;
  const tilePrice = domain.tile_prices?.quota[STREET_ZOOM] ?? 0;
  return (
    <>
      {quotas.map(({ used, ...quota }) => {
        const key = JSON.stringify(quota);
        if (used === null)
          return (
            <Text key={key} size="sm">
              Your balance cannot be read at the moment.
            </Text>
          );
        const left = inTiles(quota.limit - used, tilePrice, STREET_ZOOM);
        return (
          <div key={key}>
            <QuotaMeter quota={{ ...quota, used }} zone={zone} />
            {left && <Text size="sm">{`What is left pays for ${left}.`}</Text>}
          </div>
        );
      })}
      {bucket && (
        <Text size="sm">{`You can spend ${amount(bucket.burst)} units at once, and then ${amount(bucket.rate)} a second.`}</Text>
      )}
    </>
  );
}

function AccountScreen({ account }: { account: Account }) {
  const { period } = useRoute().query;
  return (
    <Screen
      title="Your usage"
      about={`${account.tier ? `You are on the tier ${account.tier}. ` : ""}Each request costs some units. Days and times are in ${account.timezone}.`}
    >
      {Object.entries(account.domains).map(([name, domain]) => (
        <SimpleGrid key={name} cols={{ base: 1, sm: 2 }}>
          <Section title={`Your balance in ${name}`}>
            <Allowance domain={domain} zone={account.timezone} />
          </Section>
          <Section
            title={`Prices in ${name}`}
            about="A map image costs about as much as the tiles that it covers."
          >
            <Listing
              items={priceRows(domain.tile_prices?.quota ?? [])}
              keyOf={(row) => row.zooms}
              columns={{
                Tile: (row) => `Zoom ${row.zooms}`,
                Price: (row) => counted(row.price, "unit"),
              }}
              empty="This service does not publish its prices."
            />
          </Section>
        </SimpleGrid>
      ))}
      <Group>
        <PeriodChoice zone={account.timezone} />
      </Group>
      <History
        target="/account/history"
        query={{ period }}
        absent="No history is available for this period."
      />
    </Screen>
  );
}

export function AccountPage() {
  return (
    <SignedIn<Account>
      target="/account"
      title="See your map usage"
      label="API key"
      help="Use a key that is not restricted to certain web sites."
    >
      {(account) => (
        <Frame product="Your account" user={account.consumer}>
          <AccountScreen account={account} />
        </Frame>
      )}
    </SignedIn>
  );
}
