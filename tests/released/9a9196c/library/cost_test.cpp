// tilegate/cost.

#include "library/own_parts.hpp"
#include "site.hpp"
#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/geo_box.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/cost/region.hpp"
#include "tilegate/cost/standard_cost_model.hpp"
#include "tilegate/cost/zoom.hpp"

namespace released {

TEST(Cost, StructsKeepTheirOrder) {
  const Box box{1, 2, 3, 4};
  EXPECT_EACH((box.min_x, box.min_y, box.max_x, box.max_y), 1, 2, 3, 4);
  const GeoBox geo{1, 2, 3, 4};
  EXPECT_EACH((geo.west, geo.south, geo.east, geo.north, GeoBox{}.west), 1, 2, 3, 4, -180);
  const CrsFacts facts{2, true, false};
  EXPECT_EACH((facts.metres_per_unit, facts.geographic, facts.north_first), 2, true, false);
  const Tile tile{1, 2, 3, 4, 5};
  EXPECT_EACH((tile.z, tile.x, tile.y, tile.scale, tile.resolution), 1, 2, 3, 4, 5);
  const Sampling sampling{1, 2};
  EXPECT_EACH((sampling.resolution, sampling.scale), 1, 2);
  const Region region{{Footprint{5, 6, geo}}, geo, "EPSG:4326"};
  const Footprint& footprint = region.footprints.at(0);
  EXPECT_EACH((footprint.width, footprint.height, footprint.bounds->east), 5, 6, 3);
  EXPECT_EACH((region.bounds->north, region.crs), 4, "EPSG:4326");
  const Estimate estimate{{1, 2}, "no"};
  EXPECT_EACH((estimate.price.quota, estimate.refusal), 2, "no");

  const Tariff tariff{depth_weights(), flat_weights(), 3.0, 4.0, 5, 6, 7.0};
  EXPECT_EACH(
      (tariff.zoom_weights->at(18), tariff.bucket_weights, tariff.features_per_unit,
       tariff.features_per_km2, tariff.max_features, tariff.default_limit, tariff.join_factor),
      16, ZoomWeights{{0, 1}}, 3, 4, 5, 6, 7);
  const LayerCost layer{tariff, 2.0, geo, 0.5, std::vector<std::string>{"roads"}};
  EXPECT_EACH((layer.join_factor, layer.factor, layer.extent->south, layer.native_resolution,
               layer.members->at(0)),
              7, 2, 2, 0.5, "roads");
  const CostSettings all{tariff, 1, 2, 3, 4, 5, 6, {{"base", layer}}};
  EXPECT_EACH((all.default_limit, all.metadata, all.other, all.write, all.unknown, all.max_cost,
               all.cache_hit, all.layers.at("base").factor),
              6, 1, 2, 3, 4, 5, 6, 2);
}

TEST(Cost, KindsAndZooms) {
  const std::map<RequestKind, std::string_view> names = {
      {RequestKind::tile, "tile"},
      {RequestKind::map, "map"},
      {RequestKind::feature_info, "feature_info"},
      {RequestKind::features, "features"},
      {RequestKind::coverage, "coverage"},
      {RequestKind::metadata, "metadata"},
      {RequestKind::write, "write"},
      {RequestKind::other, "other"}};
  for (const auto& [kind, name] : names) {
    EXPECT_EACH((to_string(kind), kRequestKindNames[static_cast<std::size_t>(kind)]), name, name);
  }
  EXPECT_NEAR(web_mercator_resolution(0), 156'543.034, 0.001);
  EXPECT_EACH((nearest_zoom(geodetic_resolution(13)), nearest_zoom(1e-9), kMaxZoom), 14, 30, 30);
}

TEST(Cost, Locate) {
  const Region degrees = locate({40, 5, 50, 10}, "EPSG:4326", nullptr, AxisOrder::authority);
  EXPECT_EACH((degrees.bounds->west, degrees.bounds->north), 5, 50);
  EXPECT_EQ(locate({40, 5, 50, 10}, "urn:ogc:def:crs:EPSG::4326").bounds->west, 40);

  const KilometreGrid grid;
  const Region own = locate({100, 200, 300, 700}, "epsg:9999", &grid, AxisOrder::east_north);
  EXPECT_EACH((own.crs, own.footprints.at(0).width, own.bounds->north), "EPSG:9999", 200'000, 7);
}

TEST(Cost, StandardModel) {
  CostSettings settings;
  settings.max_features = 5000;
  settings.layers["roads"].factor = 2;
  settings.layers["water"].native_resolution = 10;
  const StandardCostModel model(settings);
  const auto cost = [&](const MapRequest& request) { return model.estimate(request).price.quota; };
  EXPECT_EQ(model.settings().zoom_weights, area_weights());
  EXPECT_EQ(StandardCostModel().estimate(Tile{14, 0, 0, 2}).price, (Price{16, 16}));
  EXPECT_EACH((cost(Tile{3}), cost(RequestKind::metadata), cost(RequestKind::write)), 64, 1, 10);

  MapRequest unread;
  unread.unknown = true;
  EXPECT_EACH((unread.kind, cost(unread)), RequestKind::other, 64);

  MapRequest map(RequestKind::map);
  map.layers = {"roads"};
  map.width = map.height = 512;
  const double side = 512 * web_mercator_resolution(12);
  map.region = locate({0, 0, side, side}, "EPSG:3857");
  EXPECT_EACH((cost(map), map.may_use_layer("ms:ROADS"), map.may_use_layer("water")), 64, true,
              false);
  map.every_layer = true;
  EXPECT_TRUE(map.may_use_layer("water"));

  MapRequest features(RequestKind::features);
  features.layers.push_back("water");
  features.count = 1000;
  features.paged = true;
  EXPECT_EQ(cost(features), 10);
  features.join = true;
  EXPECT_EQ(cost(features), 40);
  features.hits_only = true;
  EXPECT_EQ(cost(features), 256);

  MapRequest info(RequestKind::feature_info);
  info.layers = {"water"};
  info.names_a_tile = true;
  info.tile = {3, 1, 2};
  MapRequest both;
  both.parts = {info, Tile{12}};
  EXPECT_EQ(cost(both), 9);

  MapRequest coverage(RequestKind::coverage);
  coverage.layers = {"water"};
  coverage.region = locate({0, 0, 2560, 2560}, "EPSG:3857");
  coverage.sampling_x = coverage.sampling_y = Sampling{5, 1};
  EXPECT_EQ(cost(coverage), 16);
}

}  // namespace released
