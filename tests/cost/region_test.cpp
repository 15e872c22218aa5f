#include "tilegate/cost/region.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "tilegate/cost/zoom.hpp"

namespace tilegate::test {
namespace {

std::string bounds_text(const Region& region) {
  if (!region.bounds) return "none";
  const GeoBox& box = *region.bounds;
  return fmt::format("{:g} {:g} {:g} {:g}", box.west, box.south, box.east, box.north);
}

TEST(Locate, KnowsItsCrssUnderAllTheirNames) {
  const auto code = [](const char* name) { return locate({}, name).crs; };
  for (const char* name :
       {"epsg:4326", "EPSG:04326", "EPSG::4326", "urn:ogc:def:crs:EPSG::4326", "[EPSG:4326]",
        "urn:x-ogc:def:crs:EPSG:6.9:4326", "https://www.opengis.net/def/crs/EPSG/0/4326",
        "http://www.opengis.net/gml/srs/epsg.xml#4326"}) {
    EXPECT_EQ(code(name), "EPSG:4326") << name;
  }
  for (const char* name : {"CRS:84", "CRS84", "OGC:CRS84", "urn:ogc:def:crs:OGC:1.3:CRS84",
                           "http://www.opengis.net/def/crs/OGC/1.3/CRS84"}) {
    EXPECT_EQ(code(name), "CRS:84") << name;
  }
  for (const char* name : {"EPSG:900913", "EPSG:3785", "ESRI:102100", "EPSG:102113", "OSGEO:41001",
                           "urn:ogc:def:crs:EPSG:6.18:3:3857"}) {
    EXPECT_EQ(code(name), "EPSG:3857") << name;
  }
}

TEST(Locate, GivesTheWholeLayerForACrsThatIsNoCode) {
  for (const char* name : {"crs.prj", "http://localhost/4326", "+proj=longlat", "EPSG:../4326",
                           "AUTO2:42001,1000,9,50"}) {
    const Region region = locate({0, 0, 1, 1}, name);
    EXPECT_EQ(region.crs, "") << name;
    EXPECT_TRUE(region.footprints.empty()) << name;
  }
}

TEST(Locate, FollowsTheAxisOrder) {
  const Box box = {40, 0, 50, 20};
  EXPECT_EQ(bounds_text(locate(box, "EPSG:4326")), "40 0 50 20");
  EXPECT_EQ(bounds_text(locate(box, "EPSG:4326", nullptr, AxisOrder::authority)), "0 40 20 50");
  EXPECT_EQ(bounds_text(locate(box, "CRS:84", nullptr, AxisOrder::authority)), "40 0 50 20");
}

TEST(Locate, WrapsLongitudesAndClampsLatitudes) {
  const auto bounds = [](const Box& box) { return bounds_text(locate(box, "CRS:84")); };
  EXPECT_EQ(bounds({170, -100, 190, 100}), "170 -90 -170 90");
  EXPECT_EQ(bounds({170, 0, -170, 1}), "170 0 -170 1");
  EXPECT_EQ(bounds({180, 0, 200, 1}), "-180 0 -160 1");
  EXPECT_EQ(bounds({500, 0, 540, 1}), "140 0 180 1");
  EXPECT_EQ(bounds({-10, 0, 350, 1}), "-180 0 180 1");
  EXPECT_EQ(bounds({-1e308, 0, 1e308, 1}), "-180 0 180 1");
  EXPECT_EQ(bounds_text(locate({-20037508.3427893, -20037508.34, 20037508.342789, 0}, "EPSG:3857")),
            "-180 -85.0511 180 0");
}

TEST(Locate, GuessesDegreesWhereTheBoxReachesTheGlobe) {
  EXPECT_EQ(locate({400000, 100000, 500000, 200000}, "EPSG:27700").footprints.size(), 1U);
  EXPECT_EQ(locate({-1000, -1000, 1000, 1000}, "EPSG:4258").footprints.size(), 2U);
  EXPECT_EQ(bounds_text(locate({0, 40, 20, 55}, "EPSG:4258")), "none");
  EXPECT_EQ(bounds_text(locate({0, 40, 20, 55}, "")), "0 40 20 55");
}

TEST(Zoom, IsTheNearestByRatio) {
  EXPECT_NEAR(web_mercator_resolution(0), 156'543.034, 0.001);
  EXPECT_EQ(nearest_zoom(web_mercator_resolution(12) * 1.41), 12);
  EXPECT_EQ(nearest_zoom(web_mercator_resolution(12) * 1.42), 11);
  EXPECT_EQ(nearest_zoom(1e300), 0);
  EXPECT_EQ(nearest_zoom(0), kMaxZoom);
  EXPECT_EQ(nearest_zoom(-1), 0);
  EXPECT_EQ(nearest_zoom(NAN), 0);
  for (int zoom = 1; zoom <= kMaxZoom; ++zoom) {
    const double halfway = web_mercator_resolution(zoom) * std::sqrt(2.0);
    EXPECT_EQ(nearest_zoom(halfway), zoom);
    EXPECT_EQ(nearest_zoom(halfway * (1 + 1e-13)), zoom - 1);
  }
}

}  // namespace
}  // namespace tilegate::test
