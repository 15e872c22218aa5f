#include <gtest/gtest.h>

#include <string>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kCollection = "/api/collections/a/";

TEST(OgcApi, KnowsItsResourcesBelowAnyPrefix) {
  const Channels channels("{metadata: 2, unknown: 7, write: 5}");
  for (const char* path : {"", "demo/ogcapi", "conformance", "api.json", "collections",
                           "collections/items", "collections/a/queryables", "collections/a/tiles",
                           "collections/a/map/tiles/WebMercatorQuad",
                           "collections/a/coverage/domainset", "tileMatrixSets/WebMercatorQuad"}) {
    EXPECT_EQ(channels.cost(std::string("/api/") + path), 2) << path;
  }
  EXPECT_EQ(channels.cost("/api/processes/buffer/execution"), 7);
  EXPECT_EQ(channels.cost("/api/collections/tiles/map/collections/a/items.json?limit=900"), 9);
  EXPECT_EQ(channels.cost("/api/tiles/map?width=256&height=512"), 128);
  EXPECT_EQ(channels.quote(kCollection + "items", {}, "POST").price.value().quota, 5);
  EXPECT_EQ(channels.quote(kCollection + "items/7", {}, "DELETE").price.value().quota, 5);
}

TEST(OgcApi, ItemsGoByLimitAndBox) {
  const Channels channels("{default_limit: 300, max_features: 5000}");
  const std::string items = kCollection + "items?";
  EXPECT_EQ(channels.cost(items + "limit=1000&bbox=6,47,15,55"), 10);
  EXPECT_EQ(channels.cost(items + "limit=1000&bbox=13.4,52.5,13.402,52.501"), 1);
  EXPECT_EQ(channels.cost(items + "limit=1000&bbox=13.4,52.5,0,13.402,52.501,99"), 1);
  EXPECT_EQ(channels.cost(items + "limit=1000&bbox=179.999,0,-179.999,0.002"), 1);
  EXPECT_EQ(channels.cost(items + "mode=bus&request=stop"), 3);
  EXPECT_EQ(channels.cost(items + "LIMIT=1"), 3);
  EXPECT_EQ(channels.cost(items + "LIMIT=900"), 9);
  EXPECT_EQ(channels.cost(items + "limit=-1"), 50);
  // MapServer 8.0 passes over `bbox-crs`.
  EXPECT_EQ(channels.cost(items + "limit=1000&bbox=-180,-90,180,90&bbox-crs=[EPSG:3857]"), 10);
}

TEST(OgcApi, HitsCostACountAndNeverCheapenAPage) {
  const Channels channels("{layers: {a: {factor: 2}}}");
  EXPECT_EQ(channels.cost(kCollection + "items?resulttype=hits"), 2 * 64);
  EXPECT_EQ(channels.cost(kCollection + "items?resultType=hits"), 2 * 64);
  EXPECT_EQ(channels.cost(kCollection + "items?resulttype=results"), 2);
  EXPECT_EQ(channels.cost(kCollection + "items?resulttype=hits&limit=50000"), 2 * (64 + 500));
}

TEST(OgcApi, TilesGoByTheirMatrixSet) {
  const Channels channels("{layers: {a: {}, b: {factor: 2}}}");
  EXPECT_EQ(channels.cost(kCollection + "tiles/WebMercatorQuad/13/1/2.mvt"), 8);
  EXPECT_EQ(channels.cost(kCollection + "styles/night/map/tiles/WorldCRS84Quad/13/1/2"), 4);
  EXPECT_EQ(channels.cost(kCollection + "map/tiles/swiss/1/1/2?width=512&height=512"), 32);
  EXPECT_EQ(channels.cost("/api/tiles/WebMercatorQuad/13/1/2?collections=b"), 16);
  EXPECT_EQ(channels.cost("/api/map/tiles/WebMercatorQuad/13/1/2"), 24);
}

TEST(OgcApi, MapsGiveASizeInSeveralWays) {
  const Channels channels;
  const std::string map = kCollection + "map?";
  const std::string z14 = "bbox-crs=[EPSG:3857]&bbox=" + tile_box(13, 9, 9);
  EXPECT_EQ(channels.cost(map + z14 + "&width=512&height=512"), 16);
  EXPECT_EQ(channels.cost(map + z14 + "&width=512"), 16);
  EXPECT_EQ(channels.cost(map + z14 + "&scale-denominator=34124"), 16);
  EXPECT_EQ(channels.cost(map + "center=9,50&scale-denominator=34124&width=512&height=512"), 16);
  EXPECT_EQ(bounds_of(channels.quote(map + "subset=Lat(40:50),Lon(0:20)")), "0 40 20 50");
  EXPECT_EQ(channels.cost(map), 16 * 64);
  EXPECT_EQ(channels.flaw(map + "WIDTH=1&HEIGHT=1"), "width must be spelled exactly so.");
}

TEST(OgcApi, CoveragesShrinkByTheirScaleFactor) {
  const Channels channels("{zoom_weights: flat, layers: {a: {native_resolution: 108.72}}}");
  const std::string coverage = kCollection + "coverage?subset=Lat(45:46)&subset=Lon(5:6)&";
  EXPECT_EQ(channels.cost(coverage), 16);
  EXPECT_EQ(channels.cost(coverage + "scale-factor=2"), 4);
  EXPECT_EQ(channels.cost(coverage + "scale-axes=Lat(0.5)"), 32);
  EXPECT_EQ(channels.cost(coverage + "scale-size=Lat(256),Lon(512)"), 2);
}

TEST(OgcApi, AStacSearchCostsWhatItemsDo) {
  const Channels channels("{max_features: 10000}");
  EXPECT_EQ(channels.cost("/api/search?limit=1"), 1);
  EXPECT_EQ(channels.cost("/api/search?limit=5000&collections=a,b"), 100);
  EXPECT_EQ(channels.cost("/api/search", R"({"limit": 5000, "query": {"limit": 1}})"), 50);
  EXPECT_EQ(channels.cost("/api/search", R"({"limit": 5000, "bbox": [8, 47, 8.001, 47.001]})"), 1);
  EXPECT_EQ(channels.cost("/api/search", R"({"collections": ["a", "b"]})"), 2);
  for (const char* unclear : {R"({"limit": 1, "limit": 9999})", R"({"limit": "9999"})",
                              R"({"l\u0069mit": 9999})", "\x1f\x8b"}) {
    EXPECT_EQ(channels.cost("/api/search?limit=1", unclear), 100) << unclear;
  }
}

TEST(OgcApi, EdrQueriesGoByTheirBox) {
  const Channels channels("{max_features: 100000}");
  EXPECT_EQ(channels.cost(kCollection + "position?coords=POINT(8+0)"), 1);
  EXPECT_EQ(channels.cost(kCollection + "instances/7/cube?bbox=0,0,0.1,0.1"), 124);
  EXPECT_EQ(channels.cost(kCollection + "area?coords=POLYGON((0+0,0.1+0,0+0.1,0+0))"), 124);
  EXPECT_EQ(channels.cost(kCollection + "radius?coords=POINT(8+0)&within=5&within-units=km"), 100);
  EXPECT_EQ(channels.cost(kCollection + "radius?coords=POINT(8+0)&within=5&within-units=au"), 1000);
  EXPECT_EQ(channels.cost(kCollection + "position?coords=POINT(8+0)", "{}"), 1000);
}

}  // namespace
}  // namespace tilegate::test
