#include <cpl_vsi.h>
#include <gtest/gtest.h>
#include <ogr_spatialref.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "tilegate/gdal.hpp"

namespace tilegate::gdal {
namespace {

// Set before PROJ reads its settings: a download tried in error finds a missing file, not a host.
// NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started.
const bool kHasNoEndpoint = setenv("PROJ_NETWORK_ENDPOINT", "file:///nonexistent", 1) == 0;

constexpr Box kLondon = {525000, 176000, 535000, 184000};  // In EPSG:27700.

void expect_near(const std::optional<GeoBox>& found, const GeoBox& wanted, double degrees) {
  ASSERT_TRUE(found);
  EXPECT_NEAR(found->west, wanted.west, degrees);
  EXPECT_NEAR(found->south, wanted.south, degrees);
  EXPECT_NEAR(found->east, wanted.east, degrees);
  EXPECT_NEAR(found->north, wanted.north, degrees);
}

TEST(GdalResolver, KnowsUnitsAndAxisOrders) {
  const auto resolver = make_crs_resolver();
  EXPECT_NEAR(resolver->describe("EPSG:2263").value().metres_per_unit, 1200.0 / 3937, 1e-12);
  EXPECT_NEAR(resolver->describe("EPSG:4258").value().metres_per_unit, 111'319.49, 0.01);
  EXPECT_NEAR(resolver->describe("EPSG:4807").value().metres_per_unit, 0.9 * 111'319.49, 0.01);
  for (const char* code : {"EPSG:4258", "EPSG:3035", "EPSG:2193", "EPSG:31467"}) {
    EXPECT_TRUE(resolver->describe(code).value().north_first) << code;
  }
  for (const char* code : {"EPSG:27700", "EPSG:3413", "EPSG:7415", "CRS:83", "ESRI:54009",
                           "EPSG:102003", "IGNF:LAMB93"}) {
    const std::optional<CrsFacts> facts = resolver->describe(code);
    ASSERT_TRUE(facts) << code;
    EXPECT_FALSE(facts->north_first) << code;
  }
}

TEST(GdalResolver, TakesOnlyCodesOfMapCrss) {
  const std::string path = "/vsimem/crs.prj";
  std::string wkt = SRS_WKT_WGS84_LAT_LONG;
  VSIFCloseL(
      VSIFileFromMemBuffer(path.c_str(), reinterpret_cast<GByte*>(wkt.data()), wkt.size(), 0));
  OGRSpatialReference from_file;
  ASSERT_EQ(from_file.SetFromUserInput(path.c_str()), OGRERR_NONE);

  const auto resolver = make_crs_resolver();
  for (const std::string& code :
       std::vector<std::string>{path, "ESRI::" + path, wkt, "WGS84", "", "+proj=longlat", "EPSG:1",
                                "ACME:4326", "EPSG:5703", "EPSG:4978"}) {
    EXPECT_FALSE(resolver->describe(code)) << code;
    EXPECT_FALSE(resolver->to_wgs84(code, {0, 0, 1, 1})) << code;
  }
  VSIUnlink(path.c_str());
}

TEST(GdalResolver, LeavesTheHostsErrorsAlone) {
  int reported = 0;
  CPLPushErrorHandlerEx(
      [](CPLErr, CPLErrorNum, const char*) { ++*static_cast<int*>(CPLGetErrorHandlerUserData()); },
      &reported);
  CPLError(CE_Warning, CPLE_AppDefined, "the host's own");
  EXPECT_FALSE(make_crs_resolver()->describe("EPSG:1"));
  CPLPopErrorHandler();
  EXPECT_EQ(reported, 1);
  EXPECT_STREQ(CPLGetLastErrorMsg(), "the host's own");
}

TEST(GdalResolver, FindsPolesAndTheAntimeridian) {
  const auto resolver = make_crs_resolver();
  expect_near(resolver->to_wgs84("EPSG:3413", {-2e6, -2e6, 2e6, 2e6}), {-180, 64.3117, 180, 90},
              1e-3);
  expect_near(resolver->to_wgs84("EPSG:3031", {-1e6, -1e6, 1e6, 1e6}), {-180, -90, 180, -77.04},
              0.01);
  expect_near(resolver->to_wgs84("EPSG:3832", {2.8e6, -2.3e6, 3.9e6, -1.5e6}),
              {175.1528, -20.3526, -174.9657, -13.4389}, 1e-3);
  expect_near(locate({170, 50, -170, 60}, "EPSG:4269", resolver.get()).bounds, {170, 50, -170, 60},
              0.01);
  expect_near(resolver->to_wgs84("EPSG:4258", {-1000, -1000, 1000, 1000}), {}, 1e-6);
}

TEST(GdalResolver, NeverShrinksABoxThatIsLargerThanItsProjection) {
  const auto resolver = make_crs_resolver();
  const std::vector<std::array<double, 2>> centres = {{0, 0}, {5e5, 5e6}, {4321000, 3210000}};
  for (const char* code : {"EPSG:25832", "EPSG:3035", "EPSG:2154", "EPSG:3413", "ESRI:54009"}) {
    for (const auto& [x, y] : centres) {
      double least_km2 = 0;
      for (int doublings = 0; doublings < 16; ++doublings) {
        const double half = std::ldexp(1e5, doublings);
        const auto bounds = resolver->to_wgs84(code, {x - half, y - half, x + half, y + half});
        if (!bounds) continue;  // It is then priced by its area on the plane.
        const double km2 = detail::shared_km2(*bounds, {});
        EXPECT_GE(km2, least_km2) << code << " around " << x << " by " << half;
        least_km2 = km2;
      }
    }
  }
}

TEST(GdalResolver, ShiftsNoDatumWhileProjCouldDownloadGrids) {
  const auto resolver = make_crs_resolver();
  const GeoBox exact = {-0.20177, 51.466874, -0.054827, 51.541066};
  expect_near(resolver->to_wgs84("EPSG:27700", kLondon), exact, 1e-4);

  ASSERT_TRUE(kHasNoEndpoint);
  OSRSetPROJEnableNetwork(1);
  const std::optional<GeoBox> unshifted = resolver->to_wgs84("EPSG:27700", kLondon);
  const std::optional<GeoBox> paris = resolver->to_wgs84("EPSG:4807", {0, 50, 1, 51});
  OSRSetPROJEnableNetwork(0);
  expect_near(unshifted, exact, 3e-3);
  EXPECT_GT(std::abs(unshifted.value().west - exact.west), 1e-3);
  expect_near(paris, {2.337, 45, 3.237, 45.9}, 1e-3);
}

TEST(GdalResolver, GivesThreadsOneAnswerThroughASmallCache) {
  const auto resolver = make_crs_resolver({2});
  const std::array<const char*, 3> codes = {"EPSG:27700", "EPSG:25832", "EPSG:2154"};
  std::array<double, 3> wests{};
  for (std::size_t i = 0; i < codes.size(); ++i) {
    wests[i] = make_crs_resolver()->to_wgs84(codes[i], kLondon).value().west;
  }
  // In rounds, so that later threads use what threads that have ended put in the cache.
  for (int round = 0; round < 3; ++round) {
    std::vector<std::thread> threads;
    threads.reserve(3);
    for (std::size_t thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&, thread] {
        for (std::size_t call = 0; call < 12; ++call) {
          const std::size_t i = (thread + call / 4) % codes.size();
          EXPECT_EQ(resolver->to_wgs84(codes[i], kLondon).value_or(GeoBox{}).west, wests[i]);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
}

}  // namespace
}  // namespace tilegate::gdal
