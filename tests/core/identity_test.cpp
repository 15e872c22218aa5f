#include "core/world.hpp"

namespace tilegate::test {
namespace {

PolicyDefinition with_tiers(std::initializer_list<const char*> names) {
  PolicyDefinition definition = gold(quota_of(1));
  for (const char* name : names) definition.tiers.push_back({name, always(quota_of(1))});
  return definition;
}

TEST(Precedence, OwnRulesThenTierThenFirstGroupThenDefault) {
  PolicyDefinition definition = with_tiers({"A", "B", "Default"});
  definition.tiers.push_back({"Empty"});
  definition.default_tier = {"Default"};
  definition.consumers = {
      {"own", {{}, always(quota_of(1))}}, {"tiered", {"Gold"}}, {"grouped", {"Empty"}}, {"bare"}};
  definition.groups = {{"b", "B", {"own", "tiered", "grouped"}}, {"a", "A", {"grouped"}}};
  Diagnostics diagnostics;
  ASSERT_TRUE(Policy::build(definition, &diagnostics).ok());
  ASSERT_EQ(diagnostics.all().size(), 1U);
  EXPECT_THAT(diagnostics.all()[0].cause, testing::HasSubstr("groups 'a' and 'b'"));

  const World world(definition);
  EXPECT_EQ(headers_of(world.admit(1, {"own"}))["X-RateLimit-Policy"], "custom");
  EXPECT_EQ(world.admit(1, {"tiered", {}, "B"}).tier(), "Gold");
  EXPECT_EQ(world.admit(1, {"grouped"}).tier(), "A");
  EXPECT_EQ(world.admit(1, {"bare"}).tier(), "Default");
  EXPECT_EQ(world.admit(1, {"unlisted", {}, "B"}).tier(), "B");
  EXPECT_EQ(world.admit(1, {"unlisted", {}, "Unknown"}).tier(), "Default");
}

TEST(Identity, UnknownInactiveAndAnonymousCallersAreUnauthenticated) {
  PolicyDefinition definition = gold(quota_of(9));
  definition.consumers.push_back({"former", {"Gold"}, {}, {}, {}, false});
  const World world(definition);
  for (const Caller& caller : {Caller{"stranger"}, Caller{"former"}, Caller{}}) {
    const Admission refused = world.admit(1, caller);
    EXPECT_EQ(http::status(refused), 401) << caller.name;
    EXPECT_EQ(headers_of(refused),
              (Headers{{"Cache-Control", "no-store"}, {"WWW-Authenticate", "ApiKey"}}));
  }
  const std::string endless(300, 'x');
  EXPECT_EQ(http::status(world.admit(1, {endless, {}, "Gold"})), 401);
}

TEST(Identity, UsernameAndIdLeadToTheSameCounters) {
  PolicyDefinition definition = gold(quota_of(3));
  definition.default_tier = {"Gold"};
  definition.consumers[0].username = "partner1";
  World world(definition);
  ASSERT_TRUE(world.admit(1).allowed());
  EXPECT_EQ(world.admit(1, {"partner1"}).consumer(), "acme");

  definition.consumers = {{"acme.renamed", {"Gold"}, {}, {}, "acme"}};
  world.gate.replace_policy(build(definition));
  EXPECT_EQ(world.admit(1, {"acme"}).outcome(), Outcome::unauthenticated);
  const Admission renamed = world.admit(1, {"acme.renamed"});
  EXPECT_EQ(renamed.consumer_id(), "acme");
  EXPECT_EQ(renamed.balances()[0].used, 3);
}

TEST(Identity, TwoConsumersOnATierEachGetAllOfItInEachDomain) {
  const World world(gold(quota_of(5)));
  EXPECT_TRUE(world.admit(5).allowed());
  EXPECT_TRUE(world.admit(5, {"other", {}, "Gold"}).allowed());
  EXPECT_TRUE(world.gate.admit({"acme"}, "imagery", costing(5)).allowed());
}

TEST(Identity, AnonymousCallersAreCountedByPrefixOrSession) {
  PolicyDefinition definition = gold(quota_of(1));
  definition.anonymous.entitlement.tier = "Gold";
  const World world(definition);
  const auto is_new = [&](const char* address, std::string_view session = {}) {
    return world.admit(1, {{}, ip(address), {}, session}).allowed();
  };
  EXPECT_TRUE(is_new("192.0.2.10"));
  EXPECT_FALSE(is_new("::ffff:c000:20a"));
  EXPECT_TRUE(is_new("192.0.2.11"));
  EXPECT_TRUE(is_new("2001:db8::192.0.2.10"));
  EXPECT_FALSE(is_new("2001:db8::ffff:1"));
  EXPECT_TRUE(is_new("2001:db8:0:1::1"));
  EXPECT_TRUE(is_new("192.0.2.10", "acme"));
  EXPECT_FALSE(is_new("192.0.2.99", "acme"));
  EXPECT_EQ(world.metered(), 0);
  EXPECT_TRUE(world.admit(1).allowed());
}

}  // namespace
}  // namespace tilegate::test
