#include "core/world.hpp"

namespace tilegate::test {
namespace {

PolicyDefinition settling_policy() {
  PolicyDefinition definition = gold({Bucket{Rate::per_day(1), 100}, {Quota{100}}});
  definition.defaults.cost.emplace().cache_hit = 2;
  return definition;
}

/// What the bucket, the quota and the meter have been charged.
std::array<Units, 3> charged(const World& world) {
  const Decision read = world.gate.balance({"acme"}, "maps");
  return {read.balances()[0].used, read.balances()[1].used, world.metered()};
}

TEST(Settle, EachResultKeepsWhatItShould) {
  const std::vector<std::pair<Result, std::array<Units, 3>>> cases = {
      {{200}, {20, 10, 10}},
      {{404}, {20, 10, 10}},
      {{503}, {20, 0, 0}},
      {{200, true}, {20, 0, 0}},
      {{502, false, false}, {0, 0, 0}},
      {{200, false, true, true}, {2, 2, 2}},
      {{200, false, true, false, 15}, {15, 10, 10}},
      {{200, false, true, false, 999}, {20, 10, 10}},
      {{200, false, true, false, -5}, {0, 0, 0}}};
  for (const auto& [result, kept] : cases) {
    const World world(settling_policy());
    Admission admission = world.gate.admit({"acme"}, "maps", costing(10, 20));
    admission.settle(result);
    EXPECT_EQ(charged(world), kept);
    Headers headers = headers_of(admission);
    EXPECT_EQ(headers["X-RateLimit-Cost"], std::to_string(kept[0]));
    EXPECT_EQ(headers["X-Quota-Used"], std::to_string(kept[1]));
  }
}

TEST(Settle, OnlyOnceAndOnlyWhatWasAdmitted) {
  const World world(settling_policy());
  ASSERT_TRUE(world.admit(50).allowed());
  Admission first = world.admit(30);
  Admission moved = std::move(first);
  moved.settle({200, false, true, false, 20});
  moved.settle({500});
  world.admit(60).settle({500, true, false});
  EXPECT_EQ(charged(world), (std::array<Units, 3>{70, 70, 70}));
}

TEST(Settle, OutlivesReloadsAndTheMonth) {
  World world(settling_policy());
  Admission in_june = world.admit(30);
  for (int i = 0; i < 3; ++i) world.gate.replace_policy(build(settling_policy()));
  world.clock->set(utc(2026, 7, 1));
  ASSERT_TRUE(world.admit(5).allowed());
  in_june.settle({500});
  EXPECT_EQ(in_june.tier(), "Gold");
  EXPECT_EQ(charged(world), (std::array<Units, 3>{35, 5, 0}));
  EXPECT_EQ(world.metered(Month::of(2026, 7)), 5);
}

TEST(Settle, ShadowedRefusalGivesBackOnlyTheMeter) {
  PolicyDefinition definition = settling_policy();
  definition.defaults.enforce_percent = 0;
  const World world(definition);
  ASSERT_TRUE(world.admit(90).allowed());
  world.admit(20).settle({500, true, false});
  EXPECT_EQ(charged(world), (std::array<Units, 3>{90, 90, 90}));
}

}  // namespace
}  // namespace tilegate::test
