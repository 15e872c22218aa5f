// tilegate/store.

#include <future>

#include "library/own_parts.hpp"
#include "library/own_store.hpp"
#include "site.hpp"
#include "tilegate/store/charge.hpp"
#include "tilegate/store/conformance.hpp"
#include "tilegate/store/counter_store.hpp"
#include "tilegate/store/memory_store.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::conformance {

INSTANTIATE_TEST_SUITE_P(
    Released, CounterStoreTest,
    testing::Values(Subject{
        "Own", [](const Settings&) { return std::make_shared<released::OwnStore>(); }, false}));

// A host may add cases of its own.
TEST_P(CounterStoreTest, HostsOwnCase) {
  EXPECT_EACH(
      (GetParam().name, GetParam().bounds_anonymous_callers, Settings{5}.anonymous_capacity), "Own",
      false, 5);
  EXPECT_NE(GetParam().make(settings), store);
  EXPECT_EQ(clock.now().wall, utc(2026, 6, 15, 12, 0, 0));
  const Party acme = consumer("acme", quota_of(3, PeriodUnit::day));
  const Party guest = anonymous(1, bucket_of(Rate::per_day(1), 5, 0));
  const Party shared = channel("tiles", quota_of(9));
  EXPECT_EQ(count_passing(acme, 5), 3);
  EXPECT_TRUE(passes(guest, 2, "maps", shared));
  EXPECT_EQ(ask(charge_of(acme, 1), Intent::read).status, ChargeStatus::refused);
  EXPECT_EACH((used_by(acme), tokens_of(guest), state_of(shared).quotas[0].used), 3, 3, 2);
  expect_meter("acme", 3, Month::of(2026, 6), "maps");

  const Party party{Owner::consumer("b"), quota_of(1), "rule"};
  EXPECT_EACH((party.owner.id.view(), party.allowance.quotas.size(), party.counters), "b", 1,
              "rule");
  EXPECT_EQ(make_charge(clock.now(), party, 4, "maps", shared).claims.size(), 2U);
}

}  // namespace tilegate::conformance

namespace released {

TEST(Stores, StructsKeepTheirOrder) {
  const Owner owner{OwnerKind::channel, Key{1, 2}, std::string_view("tiles")};
  EXPECT_EACH((owner.kind, owner.key.high, owner.id.view()), OwnerKind::channel, 2, "tiles");
  EXPECT_EACH((Owner::consumer("a").kind, Owner::channel("a").kind, Owner::anonymous(Key{}).kind,
               Owner::overflow().kind),
              OwnerKind::consumer, OwnerKind::channel, OwnerKind::anonymous, OwnerKind::overflow);
  const Refund back{Instant{1, 2}, 3, 4, 5};
  EXPECT_EACH((back.now.wall, back.now.monotonic, back.bucket, back.quota, back.meter), 1, 2, 3, 4,
              5);
  const StoreActivity did{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13};
  EXPECT_EACH(
      (did.degraded_charges, did.unknown_charges, did.unknown_units, did.cached_refusals,
       did.journal_entries, did.journal_units, did.written_back_units, did.lost_entries,
       did.lost_units, did.leases, did.leased_units, did.leased_charges, did.lease_exchanges),
      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13);
  const Usage usage{"acme", "maps", 3};
  EXPECT_EACH((usage.consumer, usage.domain, usage.used), "acme", "maps", 3);
  const HealthFinding found{"disk", Health::warning, "slow", "replace it"};
  EXPECT_EACH((found.check, found.health, found.detail, found.remedy), "disk", Health::warning,
              "slow", "replace it");
  static_assert(Health::ok < Health::warning && Health::warning < Health::failure);
  const StoreHealth health{Occupancy{1, 2}, Occupancy{3, 4}, true, {found}};
  EXPECT_EACH((health.named->used, health.named->capacity, health.anonymous->used, health.shared,
               health.findings.size()),
              1, 2, 3, true, 1);
  const MemoryStoreOptions sizes{1, 2};
  EXPECT_EACH((sizes.capacity, sizes.anonymous_capacity), 1, 2);
  const Receipt blank;
  EXPECT_EACH((blank.status, blank.degraded, blank.overflowed, blank.retry_after, blank.token,
               blank.states.size(), Receipt(ChargeStatus::unknown).status),
              ChargeStatus::unavailable, false, false, 0, 0, 0, ChargeStatus::unknown);
  static_assert(kMaxClaims >= 2);
}

/// Charges a store as a host without a gate would.
static void expect_exact_counts(CounterStore& store, bool shared) {
  const auto counters = std::make_shared<Counters>(
      Counters{"rule", Key::of(KeyKind::counters, "rule"), {std::nullopt, {Quota{10}}}});
  Claim claim;
  claim.owner = Owner::consumer("acme");
  claim.counters = counters.get();
  claim.period_ends.push_back(kJuly1);
  Charge charge;
  charge.now = StoppedClock().now();
  charge.price = {6, 6};
  charge.on_failure = FailMode::open;
  charge.domain = "maps";
  charge.domain_key = Key::of(KeyKind::domain, "maps");
  charge.claims.push_back(claim);
  charge.meter = Month::of(2026, 6);
  charge.anchor = counters;
  const Key key = claim.owner.key + counters->key + charge.domain_key;
  EXPECT_TRUE(bucket_key(claim, charge.domain_key) == key);
  EXPECT_TRUE(quota_key(claim, charge.domain_key, claim.allowance().quotas[0]) == key);

  store.anticipate(claim.owner.kind, claim.owner.key, charge.domain_key);
  charge.intent = Intent::spend;
  const Receipt receipt = store.charge(charge);
  EXPECT_EACH((receipt.status, metered(charge, receipt)), ChargeStatus::charged, true);
  store.refund(charge, receipt, {charge.now, 0, 1, 1});
  charge.intent = Intent::shadow;
  EXPECT_EQ(store.charge(charge).status, ChargeStatus::refused);
  charge.intent = Intent::record;
  EXPECT_EQ(store.charge(charge).status, ChargeStatus::charged);
  charge.intent = Intent::read;
  std::promise<Units> used;
  store.charge_async(charge,
                     [&](const Receipt& read) { used.set_value(read.states[0].quotas[0].used); });
  EXPECT_EQ(used.get_future().get(), 11);

  store.upkeep(charge.now);
  const std::vector<Usage> bills = store.admin()->usage(*charge.meter).value();
  EXPECT_EACH((bills.size(), bills.at(0).consumer, bills.at(0).used), 1, "acme", 17);
  EXPECT_EQ(store.admin()->health().value().shared, shared);
}

TEST(Stores, BuiltInStoresCountExactly) {
  MemoryStore small(MemoryStoreOptions{1000, 100});
  expect_exact_counts(small, false);
  MemoryStore by_default;
  expect_exact_counts(by_default, false);
  expect_exact_counts(*open_store("memory:?capacity=1000&anonymous_capacity=100").value(), false);
  const Site site;
  expect_exact_counts(*open_store("file:" + site.path("counters?capacity=1000")).value(), true);
  EXPECT_FALSE(open_store("abacus:").ok());
}

}  // namespace released
