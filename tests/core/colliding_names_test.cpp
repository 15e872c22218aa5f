#include "support/colliding_names.hpp"

#include "core/world.hpp"

namespace tilegate::test {
namespace {

class CollidingNames : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(victim, impostor);
    ASSERT_EQ(Owner::consumer(victim).key, Owner::consumer(impostor).key);
    definition.tiers.push_back({"Free", always(quota_of(10))});
    definition.default_tier = {"Free"};
  }

  const std::string victim = colliding_names().first;
  const std::string impostor = colliding_names().second;
  PolicyDefinition definition = gold(quota_of(1000));
};

TEST_F(CollidingNames, ListedConsumerLendsNobodyItsPlan) {
  definition.consumers = {{victim, {"Gold"}}};
  const World world(definition);
  EXPECT_EQ(world.admit(1, {impostor}).outcome(), Outcome::unauthenticated);
  EXPECT_EQ(world.admit(1, {victim}).tier(), "Gold");
  EXPECT_EQ(world.metered(), 1);
}

TEST_F(CollidingNames, PolicyMayNotListBoth) {
  definition.consumers = {{victim, {"Gold"}}, {impostor, {"Free"}}};
  EXPECT_THAT(Policy::build(definition).status().ToString(), testing::HasSubstr("same hash"));
}

TEST_F(CollidingNames, UnlistedConsumerPaysForNobodyElse) {
  const World world(definition);
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(world.admit(2, {victim}).allowed());
    EXPECT_FALSE(world.admit(1, {impostor}).allowed());
  }
  EXPECT_EQ(world.metered(), 4);
  EXPECT_EQ(world.admit(6, {victim}).balances()[0].remaining, 0);
}

}  // namespace
}  // namespace tilegate::test
