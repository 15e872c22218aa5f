#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "cost/requests.hpp"

namespace tilegate::test {
namespace {

CostSettings weighted(ZoomWeights weights) {
  CostSettings settings;
  settings.zoom_weights = std::move(weights);
  return settings;
}

std::vector<Units> tile_costs(const std::vector<int>& zooms, const CostSettings& settings) {
  std::vector<Units> costs;
  costs.reserve(zooms.size());
  for (const int zoom : zooms) costs.push_back(cost_of(Tile{zoom}, settings));
  return costs;
}

TEST(TilePrice, FollowsTheZoomTable) {
  using Costs = std::vector<Units>;
  EXPECT_EQ(tile_costs({30, 18, 17, 14, 10, 6, 3, 0}, {}), (Costs{1, 1, 2, 4, 16, 40, 64, 64}));
  EXPECT_EQ(tile_costs({0, 9, 10, 14, 16, 18, 30}, weighted(depth_weights())),
            (Costs{1, 1, 2, 4, 8, 16, 16}));
  EXPECT_EQ(tile_costs({0, 30}, weighted(flat_weights())), (Costs{1, 1}));
  EXPECT_EQ(tile_costs({0, 5, 9, 10}, weighted({{5, 2.5}, {10, 0}})), (Costs{3, 3, 3, 0}));
  EXPECT_EQ(tile_costs({-1, 99}, {}), (Costs{64, 1}));
}

TEST(TilePrice, GrowsWithTheSquareOfItsScale) {
  EXPECT_EQ(cost_of(Tile{14, 0, 0, 2}), 16);
  EXPECT_EQ(cost_of(Tile{14, 0, 0, 1.5}), 9);
  EXPECT_EQ(cost_of(Tile{14, 0, 0, 0.25}), 4);
}

TEST(TilePrice, GoesByResolutionOnOtherGrids) {
  EXPECT_EQ(cost_of(Tile{17, 0, 0, 1, geodetic_resolution(17)}), cost_of(Tile{18}));
  EXPECT_EQ(cost_of(Tile{2, 0, 0, 1, 10}), cost_of(Tile{14}));
  EXPECT_EQ(cost_of(Tile{18, 0, 0, 1, std::nan("")}), 64);
}

TEST(TilePrice, HasItsOwnTableForTheBucket) {
  CostSettings settings;
  settings.bucket_weights = depth_weights();
  const StandardCostModel model(settings);
  EXPECT_EQ(model.estimate(Tile{18}).price, (Price{16, 1}));
  EXPECT_EQ(model.estimate(Tile{3}).price, (Price{1, 64}));
  EXPECT_EQ(model.estimate(map_at_zoom(18, 512, 256)).price, (Price{32, 2}));
}

TEST(MapPrice, IsThatOfAsManyTiles) {
  EXPECT_EQ(cost_of(of_layers(map_at_zoom(12, 512, 512), {"a", "b"})), 64);
  EXPECT_EQ(cost_of(map_at_zoom(18, 1920, 1080)), 32);
  EXPECT_EQ(cost_of(map_at_zoom(14, 16, 16)), 4);
}

TEST(MapPrice, GoesByTheCoarserAxis) {
  MapRequest world = in_degrees(RequestKind::map, kWorld);
  world.width = world.height = 1;
  EXPECT_EQ(cost_of(world), 64);

  MapRequest stretched = map_at_zoom(18, 256, 65536);
  stretched.height = 256;
  EXPECT_EQ(cost_of(stretched), cost_of(Tile{10}));
}

TEST(MapPrice, TakesTheDearestWeightWithoutAUsableBox) {
  MapRequest request(RequestKind::map);
  request.width = request.height = 256;
  EXPECT_EQ(cost_of(request), 64);
  EXPECT_EQ(cost_of(request, weighted(depth_weights())), 16);
  request.region = locate({5, 5, 5, 5}, "CRS:84");
  EXPECT_EQ(cost_of(request), 64);
}

TEST(MapPrice, AssumesASizeThatIsLeftToTheServer) {
  const CostSettings flat = weighted(flat_weights());
  MapRequest request = in_degrees(RequestKind::map, {0, 0, 1, 4});
  EXPECT_EQ(cost_of(request, flat), 16);
  request.width = 256;
  EXPECT_EQ(cost_of(request, flat), 4);
}

TEST(MapPrice, TakesTheDearerUnitOfAnUnknownCrs) {
  MapRequest request(RequestKind::map);
  request.width = request.height = 256;
  request.region = locate({0, 0, 40, 40}, "EPSG:4258");
  EXPECT_EQ(cost_of(request), 64);
  EXPECT_EQ(cost_of(request, weighted(depth_weights())), 16);
  request.region = locate({400000, 100000, 400150, 100150}, "EPSG:27700");
  EXPECT_EQ(cost_of(request), 1);
}

TEST(CoveragePrice, DerivesItsSize) {
  CostSettings settings = weighted(flat_weights());
  settings.layers["dem"].native_resolution = 10;
  MapRequest request = of_layers(RequestKind::coverage, {"dem"});
  request.region = locate({0, 0, 10240, 10240}, "EPSG:3857");
  EXPECT_EQ(cost_of(request, settings), 16);
  request.sampling_x.scale = 3;
  EXPECT_EQ(cost_of(request, settings), 48);
  request.sampling_y.resolution = 40;
  EXPECT_EQ(cost_of(request, settings), 12);
  request.width = 512;
  EXPECT_EQ(cost_of(request, settings), 2);
}

TEST(CoveragePrice, NamesTheFactThatIsMissing) {
  const auto missing = [](const MapRequest& request, const CostSettings& settings) {
    return std::string(StandardCostModel(settings).estimate(request).refusal);
  };
  const MapRequest whole = of_layers(RequestKind::coverage, {"dem"});
  CostSettings settings = weighted(flat_weights());
  EXPECT_NE(missing(in_degrees(RequestKind::coverage, {0, 0, 1, 1}), {}).find("native_resolution"),
            std::string::npos);
  settings.layers["dem"].native_resolution = 111'319.49079327357 / 512;
  EXPECT_NE(missing(whole, settings).find("no extent"), std::string::npos);
  settings.layers["dem"].extent = GeoBox{179, 0, -179, 1};
  EXPECT_EQ(missing(whole, settings), "");
  EXPECT_EQ(cost_of(whole, settings), 8);
}

TEST(FeaturePrice, GoesByTheLeastOfCountCapAndArea) {
  EXPECT_EQ(cost_of(features_in({6, 47, 15, 55}, 1000)), 10);
  EXPECT_EQ(cost_of(features_in({13.4, 52.5, 13.402, 52.501}, 1000)), 1);
  // A square degree at the equator is 12,363.7 km², and the globe 510,065,881.
  EXPECT_EQ(cost_of(features_in({0, 0, 1, 1})), 12'364);
  EXPECT_EQ(cost_of(RequestKind::features), 510'065'881);
  CostSettings settings;
  settings.max_features = 2500;
  EXPECT_EQ(cost_of(features_in(kWorld, 1'000'000), settings), 25);
  EXPECT_EQ(cost_of(features_in(kWorld, -1), settings), 25);
}

TEST(FeaturePrice, CountsOnlyTheAreaWithinTheExtent) {
  CostSettings settings;
  settings.layers["fiji"].extent = GeoBox{179, 0, -179, 1};
  const auto cost = [&](const Box& box) {
    return cost_of(of_layers(features_in(box), {"fiji"}), settings);
  };
  EXPECT_EQ(cost(kWorld), 24'728);
  EXPECT_EQ(cost({180, -50, 270, 50}), 12'364);
  EXPECT_EQ(cost({170, -50, -170, 50}), 24'728);
  EXPECT_EQ(cost({-170, -50, 170, 50}), 1);
}

TEST(FeaturePrice, KnowsPagesJoinsAndHits) {
  CostSettings settings;
  settings.default_limit = 500;
  MapRequest request = features_in(kWorld);
  request.paged = true;
  EXPECT_EQ(cost_of(request, settings), 5);
  request.layers = {"a", "b"};
  request.join = true;
  EXPECT_EQ(cost_of(request, settings), 40);

  MapRequest hits = features_in({0, 0, 0.001, 0.001}, 1);
  hits.hits_only = true;
  EXPECT_EQ(cost_of(hits), 64);
}

TEST(OtherPrices, AreByCountOrConstant) {
  MapRequest info = of_layers(RequestKind::feature_info, {"a", "b"});
  EXPECT_EQ(cost_of(info), 2);
  info.count = 250;
  EXPECT_EQ(cost_of(info), 5);

  EXPECT_EQ(cost_of(of_layers(RequestKind::metadata, {"a", "b"})), 1);
  EXPECT_EQ(cost_of(RequestKind::write), 10);
  MapRequest other(RequestKind::other);
  EXPECT_EQ(cost_of(other), 1);
  other.unknown = true;
  EXPECT_EQ(cost_of(other), 64);
  CostSettings settings;
  settings.metadata = 0;
  settings.write = kMaxUnits - 1;
  EXPECT_EQ(cost_of(RequestKind::metadata, settings), 0);
  EXPECT_EQ(cost_of(RequestKind::write, settings), kMaxUnits - 1);
}

TEST(Rounding, HappensOnceAtTheEnd) {
  EXPECT_EQ(cost_of(of_layers(Tile{5}, {"a", "b", "c"}), weighted({{0, 0.5}})), 2);
  EXPECT_EQ(cost_of(Tile{5}, weighted({{0, 1e-9}})), 1);
  MapRequest both(RequestKind::features);
  both.parts = {features_in(kWorld, 150), features_in(kWorld, 150)};
  EXPECT_EQ(cost_of(both), 3);
}

TEST(Rounding, AgreesWithExactArithmetic) {
  for (std::int64_t hundredths = 1; hundredths <= 300; ++hundredths) {
    CostSettings settings = weighted({{0, 100}});
    settings.layers["a"].factor = static_cast<double>(hundredths) / 100;
    const StandardCostModel model(settings);
    for (const std::int64_t width : {256, 257, 512, 1920, 65535}) {
      const MapRequest request = of_layers(map_at_zoom(12, width, 256), {"a", "a", "a"});
      ASSERT_EQ(model.estimate(request).price.quota, (3 * hundredths * width + 255) / 256)
          << hundredths << " hundredths, " << width << " pixels";
    }
  }
}

TEST(Rounding, SaturatesAtTheLargestPrice) {
  EXPECT_EQ(cost_of(map_at_zoom(0, INT64_MAX, INT64_MAX)), kMaxUnits);
  EXPECT_EQ(cost_of(Tile{5, 0, 0, HUGE_VAL}), kMaxUnits);
  EXPECT_EQ(cost_of(Tile{5, 0, 0, std::nan("")}), kMaxUnits);
  EXPECT_EQ(cost_of(Tile{5, 0, 0, HUGE_VAL}, weighted({{0, 0}})), 0);
  EXPECT_EQ(cost_of(features_in({std::nan(""), 0, 1, 1})), cost_of(RequestKind::features));
}

}  // namespace
}  // namespace tilegate::test
