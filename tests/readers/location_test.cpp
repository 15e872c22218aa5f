// `fixed` and `by_location`, through every way of saying where a request is.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "readers/channels.hpp"
#include "tilegate/cost/detail/location_table.hpp"

namespace tilegate::test {
namespace {

/// The four tiles of zoom 1.
constexpr const char* kQuarters =
    "{zoom_weights: flat, by_location: {extent: [-180, -90, 180, 90], weights: [[1, 100], [10, "
    "1000]]}}";

std::string located_map(const std::string& crs, const std::string& box) {
  return "/ows?REQUEST=GetMap&VERSION=1.3.0&LAYERS=a&WIDTH=256&HEIGHT=256&CRS=" + crs +
         "&BBOX=" + box;
}

TEST(Location, ATileTakesTheMeanOverItsArea) {
  const Channels channels(kQuarters,
                          "{name: t, url_path: '/tms/{z}/{x}/{-y}'},"
                          "{name: g, url_path: '/g/{z}/{x}/{y}', grid: geodetic},"
                          "{name: s, url_path: '/s/{z}/{x}/{y}', grid: swiss},"
                          "{name: n, url_path: '/n/{z}/{column}/{row}'},");
  EXPECT_EQ(channels.cost("/xyz/a/0/0/0"), 278);
  EXPECT_EQ(channels.cost("/xyz/a/1/1/0"), 100);
  EXPECT_EQ(channels.cost("/xyz/a/30/536870911/536870912"), 10);
  EXPECT_EQ(channels.cost("/tms/1/0/0"), 10);
  EXPECT_EQ(channels.cost("/g/0/0/0"), 6);
  EXPECT_EQ(channels.cost(located_map("EPSG:3857", tile_box(1, 0, 0))), 1);
  for (const char* unplaced : {"/xyz/a/1/2/0", "/s/1/0/0", "/n/1/0/0"}) {
    EXPECT_EQ(channels.cost(unplaced), 1000) << unplaced;
  }
}

TEST(Location, ABoxMayCrossTheAntimeridianOrLeaveTheGrid) {
  const Channels world(kQuarters);
  EXPECT_EQ(world.cost("/api/map?width=256&height=256&bbox=170,1,-150,2"), 26);
  const Channels town(
      "{zoom_weights: flat, by_location: {crs: 'EPSG:3857', extent: [0, 0, 1000, 1000], "
      "weights: [[50]], outside: 2}}");
  EXPECT_EQ(town.cost(located_map("EPSG:3857", "500,500,1500,1500")), 14);
  EXPECT_EQ(town.cost(located_map("CRS:84", "0.001,0.001,0.002,0.002")), 50);
  EXPECT_EQ(town.cost(located_map("CRS:84", "1,1,2,2")), 2);
}

class Anywhere final : public CrsResolver {
 public:
  std::optional<CrsFacts> describe(std::string_view /*code*/) const noexcept override {
    return CrsFacts{1, false, true};
  }
  std::optional<GeoBox> to_wgs84(std::string_view /*code*/,
                                 const Box& /*box*/) const noexcept override {
    return GeoBox{-2, 1, -1, 2};
  }
};

TEST(Location, AResolverChangesNoWeight) {
  for (const auto& resolver : {std::shared_ptr<Anywhere>(), std::make_shared<Anywhere>()}) {
    const Channels national(
        "{zoom_weights: flat, by_location: {crs: 'EPSG:3035', extent: [4e6, 2e6, 5e6, 3e6], "
        "weights: [[3, 70]], outside: 5}}",
        "", resolver);
    EXPECT_EQ(national.cost(located_map("EPSG:3035", "2100000,4100000,2101000,4101000")), 3);
    EXPECT_EQ(national.cost(located_map("EPSG:3035", "1000,1000,2000,2000")), 5);
    EXPECT_EQ(national.cost(located_map("EPSG:3034", "2100000,4100000,2101000,4101000")), 70);
    EXPECT_EQ(national.cost("/xyz/a/9/1/1"), 70);
    EXPECT_EQ(Channels(kQuarters, "", resolver).cost(located_map("EPSG:3035", "1,1,2,2")), 1000);
  }
}

TEST(Location, FeaturesAreAsDenseAsTheirPlace) {
  const Channels channels(kQuarters);
  EXPECT_EQ(channels.cost("/api/collections/a/items?limit=999999&bbox=-0.2,0,-0.1,0.1"), 124);
  EXPECT_EQ(channels.cost("/api/collections/a/items?limit=999999&bbox=-0.2,-0.1,-0.1,0"), 1237);
  EXPECT_EQ(channels.cost("/api/collections/a/items?limit=500&bbox=-0.2,-0.1,-0.1,0"), 5);
}

TEST(Location, FixedCostsAddToARequestAndToEachLayer) {
  const Channels channels(
      "{zoom_weights: flat, fixed: 5, layers: {a: {fixed: 2, factor: 10}, g: {members: [a, b]}, "
      "b: {by_location: {extent: [-180, -90, 180, 90], weights: [[0]]}}}}");
  EXPECT_EQ(channels.cost("/xyz/b/3/1/1"), 5);
  EXPECT_EQ(channels.cost("/xyz/a,a/3/1/1"), 5 + 2 * 30);
  EXPECT_EQ(channels.cost("/xyz/g/3/1/1"), 5 + 30);
  EXPECT_EQ(channels.cost("/ows?REQUEST=GetCapabilities"), 1);
}

TEST(Location, TheMeanIsThatOfTheCellsThatABoxCovers) {
  std::mt19937 random(1);
  const auto within = [&](double most) { return most * static_cast<double>(random()) / 0x1p32; };
  LocationWeights grid = {"EPSG:3857", {0, 0, 7, 5}, std::vector(5, std::vector(7, 0.0)), 3};
  for (std::vector<double>& row : grid.weights) {
    for (double& weight : row) weight = within(100);
  }
  const detail::LocationTable table(grid);
  for (int round = 0; round < 2000; ++round) {
    const Box box = detail::sorted({within(11) - 2, within(9) - 2, within(11) - 2, within(9) - 2});
    const double area = (box.max_x - box.min_x) * (box.max_y - box.min_y);
    double expected = grid.outside;
    for (std::size_t cell = 0; cell < 35; ++cell) {
      const auto overlap = [](double low, double high, std::size_t index) {
        const auto edge = static_cast<double>(index);
        return std::max(std::min(high, edge + 1) - std::max(low, edge), 0.0);
      };
      const std::size_t row = cell / 7;
      expected += overlap(box.min_x, box.max_x, cell % 7) * overlap(box.min_y, box.max_y, 4 - row) /
                  area * (grid.weights[row][cell % 7] - grid.outside);
    }
    ASSERT_NEAR(table.mean(box), expected, 1e-3) << round;
  }
}

TEST(Location, IsPublishedSoThatAClientCanWorkOutAPrice) {
  const Channels channels(kQuarters);
  const http::Admission prices = channels.filter().admit({"GET", "/.well-known/tilegate"});
  for (const char* part : {R"("weights":[[1.0,100.0],[10.0,1000.0]])", R"("quota":[1000,1000,)"}) {
    EXPECT_NE(prices.body().find(part), std::string_view::npos) << prices.body();
  }
}

}  // namespace
}  // namespace tilegate::test
