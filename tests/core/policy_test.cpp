#include "core/world.hpp"

namespace tilegate::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string errors_of(PolicyDefinition definition) {
  return std::string(Policy::build(std::move(definition)).status().message());
}

Rule rule_for(std::vector<Network> networks, Units limit) {
  return {{{quota_of(limit)}}, std::move(networks)};
}

TEST(Policy, ReportsEveryErrorAtOnce) {
  PolicyDefinition definition = gold(bucket_of(Rate::per_second(0), 0));
  definition.consumers.push_back({"acme", {"Silver", always(quota_of(-1))}});
  definition.groups = {{"partners", "Gold", {"nobody"}}};
  definition.domains.push_back({"two\nlines"});
  definition.timezone = {"/etc/localtime"};
  definition.defaults.enforce_percent = 101;
  EXPECT_THAT(errors_of(definition),
              AllOf(HasSubstr("`rate` is out of range"), HasSubstr("`burst` is 0"),
                    HasSubstr("unknown tier 'Silver'"), HasSubstr("beside own"),
                    HasSubstr("`limit` is -1"), HasSubstr("two consumers are named 'acme'"),
                    HasSubstr("unknown member 'nobody'"), HasSubstr("control character"),
                    HasSubstr("unknown time zone"), HasSubstr("`enforce_percent` is 101")));
}

TEST(Policy, EveryBitOfADigestTellsKeysApart) {
  PolicyDefinition definition = gold({});
  for (std::size_t bit = 0; bit < 256; ++bit) {
    ApiKeyDigest digest = {};
    digest[bit / 8] = static_cast<std::uint8_t>(1U << bit % 8);
    Consumer& added = definition.consumers.emplace_back(Consumer{std::to_string(bit), {"Gold"}});
    bit % 2 == 0 ? added.api_keys.push_back(digest) : added.keys.push_back({"web", digest});
  }
  const auto policy = Policy::build(definition).value();
  EXPECT_EQ(policy->compiled().find_holder(ApiKeyDigest{}).account, nullptr);
  for (const Consumer& consumer : policy->definition().consumers) {
    for (const ApiKeyDigest& digest : consumer.api_keys) {
      EXPECT_EQ(policy->compiled().find_holder(digest).account->consumer, &consumer);
      EXPECT_EQ(policy->compiled().find_holder(digest).key, nullptr);
    }
    for (const ApiKey& key : consumer.keys) {
      EXPECT_EQ(policy->compiled().find_holder(key.digest).account->consumer, &consumer);
      EXPECT_EQ(policy->compiled().find_holder(key.digest).key->definition, &key);
    }
  }
}

TEST(Policy, ReachableRulesMayNotShareCounters) {
  PolicyDefinition definition = gold({});
  std::vector<Rule>& rules = definition.tiers[0].rules;
  rules = {rule_for({net("10.0.0.0/8")}, 1), rule_for({net("10.0.0.0/8"), net("11.0.0.0/8")}, 2)};
  EXPECT_THAT(errors_of(definition), HasSubstr("share the counters '10.0.0.0/8'"));
  rules[1].name = "wider";
  EXPECT_EQ(errors_of(definition), "");

  rules = {rule_for({}, 1), rule_for({}, 2)};
  rules[0].domains = {"imagery"};
  EXPECT_EQ(errors_of(definition), "");
}

TEST(Policy, AnIdMayNotBeAnothersName) {
  PolicyDefinition definition = gold({});
  definition.consumers.push_back({"other", {"Gold"}, {}, {}, "acme"});
  EXPECT_THAT(errors_of(definition), HasSubstr("share the counters 'acme'"));
}

TEST(Policy, VersionFollowsMeaningAndNotOrder) {
  PolicyDefinition definition = gold(bucket_of(Rate::per_second(2), 5));
  definition.consumers.push_back({"other", {"Gold"}});
  const std::string version = build(definition)->version();

  PolicyDefinition same = definition;
  std::swap(same.consumers[0], same.consumers[1]);
  std::swap(same.domains[0], same.domains[1]);
  same.tiers[0] = {"Gold", always(bucket_of(Rate::per_minute(120), 5)), "A description"};
  same.tiers[0].rules[0].networks = {net("0.0.0.0/0")};
  same.defaults.enforce_percent = 100;
  EXPECT_EQ(build(same)->version(), version);

  const std::vector<std::function<void(PolicyDefinition&)>> edits = {
      [](auto& edited) { edited.tiers[0].rules[0].time_ranges[0].allowance.bucket->burst = 6; },
      [](auto& edited) { edited.consumers[0].active = false; },
      [](auto& edited) { edited.consumers[0].api_keys = {{1}}; },
      [](auto& edited) { edited.domains[0].settings.bulk_url = "https://example.org"; },
      [](auto& edited) { edited.tiers[0].cost.emplace().max_cost = 9; },
      [](auto& edited) { edited.timezone = {"Europe/Berlin"}; },
      [](auto& edited) { edited.anonymous.entitlement.tier = "Gold"; }};
  for (const auto& edit : edits) {
    PolicyDefinition other = definition;
    edit(other);
    EXPECT_NE(build(other)->version(), version);
  }
}

TEST(Policy, CostIsMergedFromTopLevelDomainAndTier) {
  PolicyDefinition definition = gold({});
  definition.defaults.cost_model = nullptr;
  definition.defaults.cost.emplace().zoom_weights = ZoomWeights{{0, 5}};
  definition.domains[1].settings.cost.emplace().metadata = 3;
  definition.tiers.push_back({"Cheap", always({}), {}, CostSettings{}});
  definition.tiers[1].cost->zoom_weights = ZoomWeights{{0, 2}};
  const World world(definition);
  const Caller cheap = {"guest", {}, "Cheap"};
  EXPECT_EQ(world.gate.admit({"acme"}, "imagery", Tile{9}).price().quota, 5);
  EXPECT_EQ(world.gate.admit(cheap, "imagery", Tile{9}).price().quota, 2);
  EXPECT_EQ(world.gate.admit(cheap, "imagery", RequestKind::metadata).price().quota, 3);
  EXPECT_EQ(world.gate.admit(cheap, "maps", RequestKind::metadata).price().quota, 1);
}

TEST(Policy, WithoutDomainsEveryRequestCostsOne) {
  PolicyDefinition definition;
  definition.consumers = {{"acme", {{}, {rule_for({net("10.0.0.0/8")}, 5)}}}};
  const World world(definition);
  const Admission inside = world.gate.admit({"acme", ip("10.0.0.1")}, "any", Tile{0});
  EXPECT_EQ(inside.price().quota, 1);
  EXPECT_EQ(inside.domain(), "default");
  const Admission unmatched = world.gate.admit({"acme", ip("11.0.0.1")}, "any", Tile{0});
  EXPECT_TRUE(unmatched.allowed());
  EXPECT_EQ(headers_of(unmatched), Headers());
}

TEST(Rules, FirstThatHoldsAddressAndDomainApplies) {
  PolicyDefinition definition = gold({});
  definition.tiers[0].rules = {rule_for({net("10.0.0.0/8")}, 1), rule_for({net("0.0.0.0/0")}, 2),
                               rule_for({net("2001:db8::/32")}, 3)};
  definition.tiers[0].rules[1].domains = {"maps"};
  const World world(definition);
  EXPECT_EQ(world.admit(1, {"acme", ip("10.1.1.1")}).rule(), "10.0.0.0/8/all-day");
  EXPECT_EQ(world.admit(1, {"acme", ip("2001:db8::1")}).rule(), "2001:db8::/32/all-day");
  EXPECT_EQ(world.admit(1, {"acme", ip("2001:dead::1")}).rule(), "default/all-day");
  EXPECT_EQ(world.admit(1).rule(), "default/all-day");
  EXPECT_EQ(world.gate.admit({"acme"}, "imagery", costing(1)).outcome(), Outcome::disallowed);
  EXPECT_EQ(world.gate.admit({"acme"}, "roads", costing(1)).outcome(), Outcome::no_route);
}

TEST(Rules, TimeRangesFollowTheZoneAndMayCrossMidnight) {
  PolicyDefinition definition = gold({});
  definition.timezone = {"Europe/Berlin"};
  definition.tiers[0].rules[0].time_ranges = {{quota_of(9)},
                                              {{}, Hours{14 * 60, 15 * 60}, true, true},
                                              {{}, Hours{22 * 60, 6 * 60}, false, true}};
  const World world(definition);
  EXPECT_EQ(world.admit(1).rule(), "default/all-day");
  world.clock->set(utc(2026, 6, 30, 20));
  EXPECT_EQ(world.admit(1).outcome(), Outcome::disallowed);
  world.clock->set(utc(2026, 7, 1, 4));
  EXPECT_TRUE(world.admit(1).allowed());
}

}  // namespace
}  // namespace tilegate::test
