#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cost/requests.hpp"

namespace tilegate::test {
namespace {

using Edit = std::function<void(CostSettings&)>;
using Names = std::vector<std::string>;

CostSettings edited(const Edit& edit) {
  CostSettings settings;
  edit(settings);
  return settings;
}

TEST(CostSettings, MergeKeyByKeyWithinLayersToo) {
  CostSettings domain;
  domain.write = 5;
  domain.max_features = 100;
  domain.layers["Roads"].factor = 2;
  CostSettings tier;
  tier.write = 0;
  tier.layers["roads"].join_factor = 9;

  const CostSettings merged = detail::merge(domain, tier);
  EXPECT_EQ(merged.write, 0);
  EXPECT_EQ(merged.max_features, 100);
  ASSERT_EQ(merged.layers.size(), 1U);
  EXPECT_EQ(merged.layers.at("Roads").factor, 2);
  EXPECT_EQ(merged.layers.at("Roads").join_factor, 9);
}

TEST(CostSettings, WithDefaultsFillsEveryLayer) {
  CostSettings settings;
  settings.max_features = 100;
  settings.layers["base"].members = Names{"roads"};
  const CostSettings full = detail::with_defaults(settings);
  EXPECT_EQ(full.unknown, 64);
  EXPECT_EQ(full.bucket_weights, area_weights());
  EXPECT_EQ(full.layers.at("roads").max_features, 100);
  EXPECT_EQ(full.layers.at("roads").factor, 1);
  EXPECT_TRUE(detail::find_problems(full).empty());
}

TEST(CostSettings, ProblemsNameTheirKey) {
  const std::vector<std::pair<Edit, std::string>> cases = {
      {[](auto& s) { s.zoom_weights = ZoomWeights{}; }, "'zoom_weights' is empty"},
      {[](auto& s) { s.bucket_weights = ZoomWeights{{31, 1}}; }, "'bucket_weights' lists zoom 31"},
      {[](auto& s) { s.zoom_weights = ZoomWeights{{3, -1}}; }, "'zoom_weights' has -1"},
      {[](auto& s) { s.features_per_unit = 0; }, "'features_per_unit' is 0"},
      {[](auto& s) { s.max_cost = -1; }, "'max_cost' is -1"},
      {[](auto& s) { s.layers["a"].factor = std::nan(""); }, "'factor' of layer 'a' is nan"},
      {[](auto& s) { s.layers["a"].extent = GeoBox{0, 50, 1, 40}; }, "'extent' of layer 'a'"},
      {[](auto& s) { s.layers["a"].members = Names{}; }, "'members' of layer 'a' is empty"},
      {[](auto& s) { s.layers["a"].members = Names{"A"}; }, "the members of layer group 'a' lead"},
      {[](auto& s) { s.layers = {{"A", {}}, {"a", {}}}; }, "layers 'A' and 'a' differ"},
      {[](auto& s) {
         s.layers["a"].members = Names{"b"};
         s.layers["a"].max_features = 1;
       },
       "'members' of layer 'a' stands beside"},
  };
  for (const auto& [edit, cause] : cases) {
    const std::vector<detail::CostProblem> problems = detail::find_problems(edited(edit));
    ASSERT_EQ(problems.size(), 1U) << cause;
    EXPECT_EQ(problems[0].cause.substr(0, cause.size()), cause);
    EXPECT_GE(cost_of(of_layers(Tile{3}, {"a"}), edited(edit)), 0) << cause;
  }
}

TEST(CostSettings, ALongCycleIsAProblem) {
  CostSettings settings;
  settings.layers["a"].members = Names{"roads", "b"};
  settings.layers["b"].members = Names{"c"};
  settings.layers["c"].members = Names{"ms:a"};
  EXPECT_EQ(detail::find_problems(settings).size(), 3U);
}

TEST(CostSettings, CanonicalTextFollowsMeaning) {
  CostSettings spelled_out;
  spelled_out.zoom_weights = area_weights();
  spelled_out.zoom_weights->emplace(0, 64);
  spelled_out.write = 10;
  spelled_out.layers["Base"].members = Names{"b", "A"};
  spelled_out.layers["a"].factor = 1;
  EXPECT_EQ(
      detail::canonical_text(spelled_out),
      detail::canonical_text(edited([](auto& s) { s.layers["base"].members = Names{"a", "b"}; })));

  const std::vector<Edit> edits = {
      [](auto&) {},
      [](auto& s) { s.zoom_weights = flat_weights(); },
      [](auto& s) { s.bucket_weights = flat_weights(); },
      [](auto& s) { s.max_features = 5; },
      [](auto& s) { s.max_cost = 5; },
      [](auto& s) { s.cache_hit = 5; },
      [](auto& s) { s.layers["a"]; },
      [](auto& s) { s.layers["a"].native_resolution = 1; },
      [](auto& s) { s.layers["a"].extent = GeoBox{}; },
  };
  std::set<std::string> texts;
  for (const Edit& edit : edits) texts.insert(detail::canonical_text(edited(edit)));
  EXPECT_EQ(texts.size(), edits.size());
}

}  // namespace
}  // namespace tilegate::test
