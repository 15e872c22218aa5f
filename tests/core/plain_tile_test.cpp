// The price of a tile that names no layer is worked out when the policy is loaded. It must be
// decided exactly as a tile whose layer has no price of its own.

#include <functional>
#include <map>

#include "core/world.hpp"

namespace tilegate::test {
namespace {

using PolicyEdit = std::function<void(PolicyDefinition&)>;

CostSettings& cost_in(std::optional<CostSettings>& cost) { return cost.emplace(); }
Allowance& allowance_in(PolicyDefinition& policy) {
  return policy.tiers[0].rules[0].time_ranges[0].allowance;
}

std::map<std::string, PolicyEdit> policy_edits() {
  return {
      {"none", [](auto&) {}},
      {"max_cost", [](auto& p) { cost_in(p.defaults.cost).max_cost = 30; }},
      {"bucket_weights", [](auto& p) { cost_in(p.defaults.cost).bucket_weights = flat_weights(); }},
      {"a tier's cost", [](auto& p) { cost_in(p.tiers[0].cost).zoom_weights = depth_weights(); }},
      {"a cost model", [](auto& p) { p.defaults.cost_model = std::make_shared<StatedCost>(); }},
      {"closed_above_cost", [](auto& p) { p.defaults.closed_above_cost = 30; }},
      {"failing closed", [](auto& p) { p.defaults.on_read_failure = FailMode::closed; }},
      {"shadow", [](auto& p) { p.defaults.enforce_percent = 0; }},
      {"a small burst", [](auto& p) { allowance_in(p).bucket->burst = 30; }},
      {"no limits", [](auto& p) { allowance_in(p) = {}; }},
      {"a daily quota", [](auto& p) { allowance_in(p).quotas[0].unit = PeriodUnit::day; }},
      {"two quotas", [](auto& p) { allowance_in(p).quotas.push_back({300, PeriodUnit::hour}); }},
      {"forbidden", [](auto& p) { p.tiers[0].rules[0].time_ranges[0] = {{}, {}, false, true}; }},
      {"night hours", [](auto& p) { p.tiers[0].rules[0].time_ranges[0].hours = Hours{0, 60}; }},
      {"one network", [](auto& p) { p.tiers[0].rules[0].networks = {net("10.0.0.0/8")}; }},
      {"another domain", [](auto& p) { p.tiers[0].rules[0].domains = {"imagery"}; }},
  };
}

std::vector<Tile> tiles_of_all_sorts() {
  std::vector<Tile> tiles = {{12, 5, 0, 2}, {12, 5, 0, 1, 2000}};
  for (int zoom = -1; zoom <= kMaxZoom + 1; ++zoom) tiles.push_back({zoom, 5});
  return tiles;
}

auto told_by(const Decision& decision) {
  return std::tuple(to_string(decision.outcome()), decision.unenforced(), decision.price().bucket,
                    decision.price().quota, decision.ceiling(), decision.kind(), decision.rule(),
                    decision.degraded(), headers_of(decision));
}

template <typename Store>
void expect_both_ways_to_agree(const PolicyDefinition& definition, const Caller& caller) {
  const World bare(definition, std::make_shared<Store>());
  const World layered(definition, std::make_shared<Store>());
  for (const Tile& tile : tiles_of_all_sorts()) {
    MapRequest request = tile;
    request.layers = {"roads"};
    EXPECT_EQ(told_by(bare.gate.admit(caller, "maps", tile)),
              told_by(layered.gate.admit(caller, "maps", request)))
        << "at zoom " << tile.z;
    bare.clock->advance(kSecond / 3);
    layered.clock->advance(kSecond / 3);
  }
  if (bare.gate.store().admin() == nullptr) return;
  EXPECT_EQ(bare.metered(), layered.metered());
}

TEST(PlainTile, IsDecidedAsAnyOtherRequest) {
  for (const auto& [name, edit] : policy_edits()) {
    SCOPED_TRACE(name);
    PolicyDefinition definition = gold({Bucket{Rate::per_second(30), 200}, {Quota{400}}});
    definition.defaults.cost_model = nullptr;
    definition.anonymous.entitlement.tier = "Gold";
    edit(definition);
    for (const Caller& caller : {Caller{"acme"}, Caller{"", ip("10.1.2.3")}, Caller{"nobody"}}) {
      expect_both_ways_to_agree<MemoryStore>(definition, caller);
      expect_both_ways_to_agree<DownStore>(definition, caller);
    }
  }
}

}  // namespace
}  // namespace tilegate::test
