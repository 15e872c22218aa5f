#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "tilegate/store/conformance/charges.hpp"
#include "tilegate/tilegate.hpp"

namespace tilegate::conformance {
namespace {

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(MemoryStore, TenMillionAddressesFreeNobodyAndTakeBoundedMemory) {
  PolicyDefinition definition;
  definition.tiers = {{"Public", always({Bucket{Rate::per_day(1), 50}, {Quota{500}}})}};
  definition.anonymous.entitlement.tier = definition.default_tier.value = "Public";
  const Gate gate(Policy::build(definition).value(), std::make_shared<MemoryStore>(),
                  {std::make_shared<FakeClock>(utc(2026, 6, 15))});
  const auto passes = [&](const Caller& caller) { return gate.admit(caller, {}, {}).allowed(); };
  const Caller crawler = {{}, Address::v4(0xFFFFFFFF)};
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(passes(crawler));
  ASSERT_TRUE(passes({"acme"}));

  const std::int64_t before = resident_bytes();
  for (std::uint32_t i = 0; i < 10'000'000; ++i) ASSERT_TRUE(passes({{}, Address::v4(i)}));
  const auto capacity = static_cast<std::int64_t>(MemoryStoreOptions().anonymous_capacity);
  EXPECT_LT(resident_bytes() - before, 100 * capacity);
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
