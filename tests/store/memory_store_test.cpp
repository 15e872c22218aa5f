#include <gtest/gtest.h>

#include "support/resident_bytes.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "tilegate/tilegate.hpp"

namespace tilegate::conformance {
namespace {

TEST(MemoryStore, TenMillionAddressesFreeNobodyAndTakeBoundedMemory) {
  PolicyDefinition definition;
  definition.tiers = {{"Public", always({Bucket{Rate::per_day(1), 50}, {Quota{500}}})}};
  definition.anonymous.entitlement.tier = definition.default_tier.value = "Public";
  const Gate gate(Policy::build(definition).value(), std::make_shared<MemoryStore>(),
                  {std::make_shared<FakeClock>(utc(2026, 6, 15))});
  const auto passes = [&](const Caller& caller) {
    return gate.admit(caller, {}, MapRequest()).allowed();
  };
  const Caller crawler = {{}, Address::v4(0xFFFFFFFF)};
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(passes(crawler));
  ASSERT_TRUE(passes({"acme"}));

  const std::int64_t before = test::resident_bytes();
  for (std::uint32_t i = 0; i < 10'000'000; ++i) ASSERT_TRUE(passes({{}, Address::v4(i)}));
  const auto capacity = static_cast<std::int64_t>(MemoryStoreOptions().anonymous_capacity);
  EXPECT_LT(test::resident_bytes() - before, 100 * capacity);
  EXPECT_FALSE(passes(crawler));
  EXPECT_EQ(gate.balance({"acme"}, {}).balances()[1].used, 1);
}

TEST(MemoryStore, IdleEntriesAreReused) {
  MemoryStore store({1, 4000});
  FakeClock clock(utc(2026, 6, 15));
  for (int i = 0; i < 50'000; ++i) {
    clock.advance(kSecond);
    const Party caller = anonymous(i, bucket_of(Rate::per_second(1), 5));
    ASSERT_EQ(store.charge(make_charge(clock.now(), caller, 5)).status, ChargeStatus::charged);
  }
  // Each is idle 66 seconds after it came.
  EXPECT_LT(store.admin()->health()->anonymous->used, 600U);
}

TEST(MemoryStore, MeterKeepsTheUnitsOfACounterWhoseSlotIsReused) {
  MemoryStore store({40, 1});
  FakeClock clock(utc(2026, 6, 15));
  for (int i = 0; i < 500; ++i) {
    clock.advance(2 * kMinute);
    const Party acme = {Owner::consumer("acme"), quota_of(kMaxUnits, PeriodUnit::second),
                        std::to_string(i / 5)};
    ASSERT_EQ(store.charge(make_charge(clock.now(), acme, 1'000'000'000)).status,
              ChargeStatus::charged);
  }
  EXPECT_EQ(store.admin()->usage(Month::of(2026, 6))->at(0).used, 500'000'000'000);
}

TEST(MemoryStore, DateThatIsBrieflyYearsAheadErasesNoBill) {
  MemoryStore store({1000, 1});
  FakeClock clock(utc(2026, 6, 15));
  const auto charge_all = [&](Units cost) {
    for (int i = 0; i < 50; ++i) {
      store.charge(make_charge(clock.now(), consumer(std::to_string(i), quota_of(999)), cost));
    }
  };
  charge_all(100);
  clock.step_wall(730 * kDay);
  charge_all(1);
  clock.step_wall(-730 * kDay);
  charge_all(10);
  const std::vector<Usage> bills = store.admin()->usage(Month::of(2026, 6)).value();
  ASSERT_EQ(bills.size(), 50U);
  for (const Usage& bill : bills) EXPECT_EQ(bill.used, 110) << bill.consumer;
}

TEST(MemoryStore, RefundEndsAnAnonymousCallersThrottling) {
  MemoryStore store({10, 1});
  const FakeClock clock(utc(2026, 6, 15));
  const Charge failed = make_charge(clock.now(), anonymous(1, quota_of(5)), 5);
  store.refund(failed, store.charge(failed), {clock.now(), 0, 5, 0});
  EXPECT_FALSE(store.charge(make_charge(clock.now(), anonymous(2, quota_of(5)), 1)).overflowed);
}

TEST(MemoryStore, FloodAmongHeavierSpendersEvictsOnlyItself) {
  MemoryStore store({10, 1000});
  const FakeClock clock(utc(2026, 6, 15));
  const auto used_after = [&](int caller, Units cost) {
    const Charge charge = make_charge(clock.now(), anonymous(caller, quota_of(100)), cost);
    return store.charge(charge).states[0].quotas[0].used;
  };
  for (int i = 0; i < 999; ++i) used_after(i, 30);
  for (int i = 1000; i < 5000; ++i) ASSERT_EQ(used_after(i, 1), 1);
  for (int i = 0; i < 999; ++i) ASSERT_EQ(used_after(i, 0), 30);
}

TEST(MemoryStore, NoRoomForAConsumerIsAFailureThatCostsOthersNothing) {
  MemoryStore store({30, 30});
  FakeClock clock(utc(2026, 6, 15));
  const auto charge = [&](int number) {
    return store.charge(make_charge(clock.now(), consumer(std::to_string(number), quota_of(9)), 1));
  };
  for (int i = 0; i < 10; ++i) ASSERT_EQ(charge(i).status, ChargeStatus::charged);
  EXPECT_EQ(charge(10).status, ChargeStatus::unavailable);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(charge(i).states[0].quotas[0].used, 2);
  EXPECT_EQ(store.admin()->usage(Month::of(2026, 6))->size(), 10U);

  clock.set(utc(2027, 9, 1));
  for (int i = 10; i < 20; ++i) EXPECT_EQ(charge(i).status, ChargeStatus::charged);
}

}  // namespace
}  // namespace tilegate::conformance
