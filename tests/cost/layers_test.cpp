#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cost/requests.hpp"

namespace tilegate::test {
namespace {

using Members = std::vector<std::string>;

/// At zoom 14, roads cost 8, ortho 1 and water 4.
CostSettings three_layers() {
  CostSettings settings;
  settings.layers["roads"].factor = 2;
  settings.layers["ortho"].zoom_weights = flat_weights();
  settings.layers["ms:Water"];
  settings.layers["base"].members = Members{"roads", "ortho"};
  return settings;
}

Units tile_of(std::initializer_list<std::string_view> layers, const CostSettings& settings) {
  return cost_of(of_layers(Tile{14}, layers), settings);
}

TEST(Layers, AreSummedWithTheirOwnSettings) {
  EXPECT_EQ(tile_of({"roads"}, three_layers()), 8);
  EXPECT_EQ(tile_of({"roads", "ortho"}, three_layers()), 9);
  EXPECT_EQ(tile_of({"roads", "roads"}, three_layers()), 16);
  EXPECT_EQ(tile_of({"a"}, {}), 4);
  EXPECT_EQ(tile_of({"a", "all", "c"}, {}), 12);
}

/// The layers `l0` to `l999`, which the group `g` holds. Each has its own extent.
CostSettings a_large_group() {
  CostSettings settings;
  settings.max_features = 100;
  Members& members = settings.layers["g"].members.emplace();
  for (int i = 0; i < 1000; ++i) {
    settings.layers[members.emplace_back("l" + std::to_string(i))].extent =
        GeoBox{-170 + 0.1 * i, -80, 170, 80};
  }
  return settings;
}

TEST(Layers, ARepeatedGroupCostsEachRepeatAndStaysWithinTheLimitOnFormulas) {
  const StandardCostModel model(a_large_group());
  MapRequest tile(Tile{18});
  MapRequest query = features_in(kWorld);
  for (int i = 0; i < 1500; ++i) {
    tile.layers.insert(tile.layers.end(), {"g", "l7"});
    query.layers.insert(query.layers.end(), {"g", "l7"});
  }
  EXPECT_EQ(model.estimate(tile).price.quota, 1500 * 1001);
  EXPECT_EQ(model.estimate(query).price.quota, 1500 * 1001);
}

TEST(Layers, QueriesOfTooManyDifferentLayersAreNotPriced) {
  const StandardCostModel model(a_large_group());
  MapRequest request(RequestKind::features);
  request.parts.assign(12, of_layers(features_in(kWorld), {"g"}));
  EXPECT_EQ(model.estimate(request).price.quota, 12'000);
  request.parts.push_back(request.parts.back());
  EXPECT_EQ(model.estimate(request).refusal, detail::kTooManyLayers);

  // Tiles go by zoom weights, which these layers share. Plain names never count.
  request.parts.assign(100, of_layers(Tile{18}, {"g"}));
  EXPECT_EQ(model.estimate(request).price.quota, 100'000);
  request.parts.assign(20'000, of_layers(features_in(kWorld), {"l7"}));
  EXPECT_EQ(model.estimate(request).price.quota, 20'000);
}

TEST(Layers, MatchInAnyCaseWithOrWithoutAPrefix) {
  EXPECT_EQ(tile_of({"topp:ROADS"}, three_layers()), 8);
  EXPECT_EQ(tile_of({"water"}, three_layers()), 4);
  EXPECT_EQ(tile_of({"MS:water"}, three_layers()), 4);
}

TEST(Layers, ABareNameThatTwoShareCostsTheDearer) {
  CostSettings settings;
  settings.layers["a:roads"].factor = 1;
  settings.layers["b:roads"].factor = 3;
  EXPECT_EQ(tile_of({"a:roads"}, settings), 4);
  EXPECT_EQ(tile_of({"roads"}, settings), 12);
}

TEST(Layers, AllUnlistedAndNoneCostEveryListedOne) {
  EXPECT_EQ(tile_of({"ALL"}, three_layers()), 13);
  EXPECT_EQ(tile_of({"demo"}, three_layers()), 13);
  EXPECT_EQ(cost_of(map_at_zoom(14, 256, 256), three_layers()), 13);
  // A tile's address picks its layer.
  EXPECT_EQ(tile_of({}, three_layers()), 4);
}

TEST(Layers, AStarPricesTheUnlisted) {
  CostSettings settings = three_layers();
  settings.layers["*"].factor = 0.5;
  EXPECT_EQ(tile_of({"demo"}, settings), 2);
  EXPECT_EQ(tile_of({"all"}, settings), 13);
  settings.layers["*"].factor = 10;
  EXPECT_EQ(tile_of({"all"}, settings), 40);
}

TEST(Layers, AGroupCostsItsMembers) {
  CostSettings settings = three_layers();
  EXPECT_EQ(tile_of({"base"}, settings), 9);
  settings.layers["atlas"].members = Members{"BASE", "water", "labels"};
  EXPECT_EQ(tile_of({"atlas"}, settings), 17);
  settings.layers["atlas"].factor = 2;
  EXPECT_EQ(tile_of({"atlas"}, settings), 34);
}

TEST(Layers, GroupsThatDoubleAtEachLevelStaySmall) {
  CostSettings settings;
  for (int level = 0; level < 80; ++level) {
    const std::string next = std::to_string(level + 1);
    settings.layers[std::to_string(level)].members = Members{next, next};
  }
  EXPECT_EQ(tile_of({"70"}, settings), 4096);
  EXPECT_EQ(tile_of({"0"}, settings), kMaxUnits);
}

TEST(Layers, KeepTheDomainsBucketWeights) {
  CostSettings settings = three_layers();
  const MapRequest ortho = of_layers(Tile{16}, {"ortho"});
  EXPECT_EQ(StandardCostModel(settings).estimate(ortho).price, (Price{1, 1}));
  settings.bucket_weights = depth_weights();
  EXPECT_EQ(StandardCostModel(settings).estimate(ortho).price, (Price{8, 1}));
}

}  // namespace
}  // namespace tilegate::test
