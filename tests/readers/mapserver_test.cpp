// Where MapServer reads a request differently from a naive parser. Each such spelling must be
// refused, or cost no less than the plain spelling of the work that MapServer does for it.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kWorldView = "SRS=EPSG:4326&BBOX=-180,-90,180,90";
const std::string kDraw = "SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=roads&" + kWorldView;
const std::string kBigDraw = kDraw + "&WIDTH=900&HEIGHT=900";
const std::string kBigMap = "/ows?" + kBigDraw;
const std::string kQuery = "/ows?SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=roads";
const std::string kCgiMap = "/ows?mode=map&layers=roads&mapsize=900+900";
const std::string kCgiWorld = kCgiMap + "&mapext=-180+-90+180+90";
const std::string kCgiStreet = kCgiMap + "&mapext=0+0+0.001+0.001";
const std::string kCgiTile = "/ows?mode=tile&layers=roads&tile=";
const std::string kRoadItems = "/api/collections/roads/items?";

class MapServerReads : public ::testing::Test {
 protected:
  void expect_no_cheaper(const std::string& plain, const std::string& odd,
                         const std::string& odd_body = "") const {
    const Units least = channels_.cost(plain);
    ASSERT_GT(least, 1) << plain;
    const http::Quote quote = channels_.quote(odd, odd_body);
    if (quote.outcome == Outcome::bad_request) return;
    ASSERT_EQ(quote.outcome, Outcome::allowed) << odd << ": " << quote.detail;
    EXPECT_GE(quote.price.value().quota, least) << odd << ' ' << odd_body;
  }

  const Channels& channels() const { return channels_; }

 private:
  Channels channels_{
      "{max_features: 1000000000000, layers: {roads: {}, water: {factor: 3}, base: {members: "
      "[roads, "
      "water]}, dem: {native_resolution: 1000, extent: [0, 40, 20, 60]}}}"};
};

// Cookies are parameters only for a host that reads them, which then hands its parameters over.
TEST(MapServerHost, CookiesCountWhenTheHostPassesThem) {
  auto filter = http::Filter::open(TILEGATE_STARTER_POLICY);
  ASSERT_TRUE(filter.ok()) << filter.status();
  const std::vector<http::Field> parameters = {{"REQUEST", "GetCapabilities"},
                                               {"REQUEST", "GetMap"}};
  http::Request request{"GET", "/ows?REQUEST=GetCapabilities"};
  EXPECT_EQ(filter->quote(request).outcome, Outcome::allowed);
  request.parameters = parameters;
  EXPECT_EQ(filter->quote(request).outcome, Outcome::bad_request);
}

TEST_F(MapServerReads, Duplicates) {
  expect_no_cheaper(kBigMap, "/ows?WIDTH=1&HEIGHT=1&" + kBigDraw);
  expect_no_cheaper(kBigMap, "/ows?REQUEST=GetCapabilities&" + kBigDraw);
  expect_no_cheaper(kQuery + "&COUNT=9000", kQuery + "&COUNT=1&COUNT=9000");
  expect_no_cheaper(kQuery + "&COUNT=9000", kQuery + "&COUNT=1&MAXFEATURES=9000");
  expect_no_cheaper(kQuery + "&COUNT=9000", kQuery + "&MAXFEATURES=1&COUNT=9000");
  expect_no_cheaper(kCgiWorld, "/ows?mapsize=1+1&" + kCgiWorld.substr(5));
  expect_no_cheaper(kCgiTile + "0+0+0", kCgiTile + "0+0+18&tile=0+0+0");
  expect_no_cheaper(kQuery, kQuery + "&REQUEST=GetCapabilities");
  expect_no_cheaper(kQuery + "&BBOX=0,0,9,9", kQuery + "&BBOX=0,0,9,9&BBOX=0,0,0,0");
  expect_no_cheaper(kQuery, kQuery + "&TYPENAME=dem");
  expect_no_cheaper(kCgiWorld, kCgiWorld + "&mode=legend");
  expect_no_cheaper(kCgiWorld, kCgiWorld + "&map=a&map=b");
  expect_no_cheaper(kRoadItems + "limit=9000", kRoadItems + "limit=9000&limit=1");
}

TEST_F(MapServerReads, ModesOverOwsParameters) {
  expect_no_cheaper(kCgiWorld, kCgiWorld + "&SERVICE=WMS&REQUEST=GetCapabilities");
  expect_no_cheaper(kCgiWorld, kCgiWorld + "&REQUEST=GetFeature&TYPENAME=roads&MAXFEATURES=1");
  expect_no_cheaper(kCgiTile + "0+0+0", kCgiTile + "0+0+0&REQUEST=GetLegendGraphic");
  EXPECT_EQ(channels().cost(kCgiTile + "0+0+14&tilesize=1024+1024"), 16 * 4);
  // Other servers pass over `mode`.
  expect_no_cheaper(kBigMap, kBigMap + "&mode=tile&tile=0+0+18");
  expect_no_cheaper(kCgiWorld, "/ows?layers=roads&mapsize=900+900");
  expect_no_cheaper(kQuery, "/ows?mode=nquery&qlayer=roads");
}

TEST_F(MapServerReads, LetterCase) {
  expect_no_cheaper(kBigMap,
                    "/ows?request=GETMAP&version=1.1.1&layers=ROADS&Width=900&hEIGHT=900"
                    "&srs=epsg:4326&bbox=-180,-90,180,90");
  expect_no_cheaper(kCgiWorld, "/ows?MODE=MAP&LAYERS=roads&MAPSIZE=900+900");
  expect_no_cheaper(kRoadItems + "limit=9000", kRoadItems + "limit=9000&BBOX=0,0,0.001,0.001");
}

TEST_F(MapServerReads, Decoding) {
  const std::string small = "/ows?" + kDraw + "&WIDTH=1&HEIGHT=900";
  expect_no_cheaper(kBigMap, small + "&WIDTH%3D900");
  expect_no_cheaper(kBigMap, small + "&%4NIDTH=900");
  expect_no_cheaper(kBigMap, small + "&WIDTH%00x=900");
  expect_no_cheaper(kCgiWorld, "/ows?mode=map%00x&layers=roads&mapsize=900+900");
  expect_no_cheaper(kQuery + "&BBOX=2,2,9,9", kQuery + "&BBOX=2e+1,2e+1,9,9");
  expect_no_cheaper(kQuery + "&BBOX=9,9,30,30", kQuery + "&BBOX=9e+1,9e+1,30,30");
}

TEST_F(MapServerReads, Integers) {
  for (const char* width : {"900px", "+900", "%2B900", "900.9", "4294968196", "0900"}) {
    expect_no_cheaper(kBigMap, "/ows?" + kDraw + "&HEIGHT=900&WIDTH=" + width);
  }
  expect_no_cheaper(kCgiTile + "0+0+1", kCgiTile + "0+0+1e1");
  expect_no_cheaper(kCgiTile + "0+0+0", kCgiTile + "0+0+4294967296");
  expect_no_cheaper(kQuery + "&COUNT=900", kQuery + "&COUNT=4294968196");
  EXPECT_EQ(channels().flaw("/ows?" + kDraw + "&HEIGHT=900&WIDTH=1e3"),
            "WIDTH must be a whole number.");
}

TEST_F(MapServerReads, Posts) {
  expect_no_cheaper(kBigMap, "/ows?WIDTH=900&HEIGHT=900", kDraw + "&WIDTH=1&HEIGHT=1");
  expect_no_cheaper(kBigMap, "/ows?WIDTH=900&HEIGHT=900", kDraw);
  expect_no_cheaper(kBigMap, kBigMap, "<GetCapabilities service=\"WMS\"/>");
  expect_no_cheaper(kBigMap, kBigMap, "<GetLegendGraphic service=\"WMS\"/>");
  expect_no_cheaper(kQuery + "&COUNT=9000", "/ows",
                    "<GetFeature version='2.0.0' count='1' maxFeatures='9000'>"
                    "<Query typeNames='roads'/></GetFeature>");
}

TEST_F(MapServerReads, Versions) {
  expect_no_cheaper(
      kBigMap, "/ows?WMTVER=1.0.0&REQUEST=map&LAYERS=roads&WIDTH=900&HEIGHT=900&" + kWorldView);
  const std::string strip = "/ows?REQUEST=GetMap&LAYERS=roads&WIDTH=4096&HEIGHT=64&BBOX=0,0,4,0.06";
  for (const char* version : {"1.3", "1.3.0x", "01.3.0", "1.1.1&WMTVER=1.3.0"}) {
    expect_no_cheaper(strip + "&VERSION=1.3.0&CRS=EPSG:4326",
                      strip + "&CRS=EPSG:4326&VERSION=" + version);
  }
  expect_no_cheaper(kBigMap, kBigMap + "&CRS=EPSG:3857");
  expect_no_cheaper(strip + "&VERSION=1.3.0&CRS=CRS:84",
                    strip + "&VERSION=1.3.0&CRS=CRS:84&SRS=EPSG:3857");
}

TEST_F(MapServerReads, Layers) {
  const std::string map = "/ows?VERSION=1.1.1&REQUEST=GetMap&WIDTH=900&HEIGHT=900&" + kWorldView;
  expect_no_cheaper(map + "&LAYERS=roads,water", map + "&LAYERS=base");
  expect_no_cheaper(map + "&LAYERS=roads,water,dem", map + "&LAYERS=demo");
  const std::string cgi = "/ows?mode=map&mapsize=900+900";
  expect_no_cheaper(cgi + "&layers=roads+water+dem", cgi + "&layers=all");
  expect_no_cheaper(cgi + "&layers=roads+water", cgi + "&layers=roads&layerx=water");
  expect_no_cheaper(cgi + "&layers=roads+water", cgi + "&layer=roads&Layers2=water");

  const std::string roads = "<NamedLayer><Name>roads</Name></NamedLayer>";
  std::string nine_roads;
  for (int i = 0; i < 9; ++i) nine_roads += roads;
  const std::string sld =
      "&SLD_BODY=" + escaped("<StyledLayerDescriptor>" + nine_roads + "</StyledLayerDescriptor>");
  const std::string plain = map + "&LAYERS=roads,roads,roads,roads,roads,roads,roads,roads,roads";
  expect_no_cheaper(plain, map + sld);
  expect_no_cheaper(plain, map + "&LAYERS=roads" + sld);
}

TEST_F(MapServerReads, CgiExtents) {
  ASSERT_LT(channels().cost(kCgiStreet), channels().cost(kCgiWorld));
  expect_no_cheaper(kCgiWorld, kCgiMap + "&imgext=0+0+0.001+0.001");
  expect_no_cheaper("/ows?mode=map&mapsize=2000+2000", "/ows?mode=map&imgsize=2000+2000");
  expect_no_cheaper(kCgiWorld, kCgiStreet + "&buffer=180");
  expect_no_cheaper(kCgiWorld, kCgiStreet + "&minx=-180&miny=-90&maxx=180&maxy=90");
  expect_no_cheaper(kCgiWorld, kCgiStreet + "&minx=-180");
  expect_no_cheaper(kCgiWorld, kCgiStreet + "&scaledenom=500000000");
}

TEST_F(MapServerReads, Wfs) {
  for (const char* count : {"&COUNT=", "&COUNT=-1", "&COUNT=2147483648", "&MAXFEATURES=-1"}) {
    expect_no_cheaper(kQuery + "&COUNT=2000000000", kQuery + count);
  }
  expect_no_cheaper(kQuery + "&BBOX=-170,0,170,1,CRS:84", kQuery + "&BBOX=170,0,-170,1,CRS:84");
  const std::string at_equator = kQuery + "&BBOX=80,0,81,1,CRS:84";
  expect_no_cheaper(at_equator,
                    "/ows?VERSION=1.1.0&REQUEST=GetFeature&TYPENAME=roads&BBOX=80,0,81,1");
  expect_no_cheaper(at_equator, kQuery + "&BBOX=0,80,1,81");
}

TEST_F(MapServerReads, FeatureInfoOfAWholeBox) {
  const std::string info =
      "/ows?VERSION=1.1.1&REQUEST=GetFeatureInfo&QUERY_LAYERS=roads&RADIUS=bbox&" + kWorldView;
  expect_no_cheaper(kQuery, info + "&FEATURE_COUNT=9999");
  expect_no_cheaper(kQuery, info + "&FEATURE_COUNT=2");
  expect_no_cheaper(kQuery, info + "&FEATURE_COUNT=0");
}

TEST_F(MapServerReads, Wcs) {
  const std::string whole = "/ows?SERVICE=WCS&VERSION=2.0.1&REQUEST=GetCoverage&COVERAGEID=dem";
  const std::string subset = whole + "&SUBSET=x(0,20)&SUBSET=y(40,60)";
  const std::string enlarged = subset + "&SIZE=x(20000)&SIZE=y(20000)";
  expect_no_cheaper(subset, whole);
  expect_no_cheaper(enlarged, whole + "&SCALEFACTOR=9");
  expect_no_cheaper(enlarged, subset + "&RESOLUTION=x(0.001)&RESOLUTION=y(0.001)");
  expect_no_cheaper(enlarged, whole + "&RESOLUTION=x(0.001)&RESOLUTION=y(0.001)");
  expect_no_cheaper(enlarged,
                    "/ows?VERSION=1.0.0&REQUEST=GetCoverage&COVERAGE=dem&CRS=EPSG:4326"
                    "&BBOX=0,40,20,60&RESX=0.001&RESY=0.001");
}

TEST_F(MapServerReads, NoPath) {
  expect_no_cheaper(kBigMap, "/xyz/roads/18/1/2?" + kBigDraw);
  expect_no_cheaper(kBigMap, "/api/conformance?" + kBigDraw);
  expect_no_cheaper(kBigMap, "/arcgis/rest/services/a/MapServer/tile/18/1/2?" + kBigDraw);
  expect_no_cheaper(kCgiWorld, "/api/collections" + kCgiWorld.substr(4));
  expect_no_cheaper(kQuery, "/api/collections",
                    "<GetFeature service='WFS'><Query typeNames='roads'/></GetFeature>");
  expect_no_cheaper(kBigMap, "/api/collections", kBigDraw);
}

}  // namespace
}  // namespace tilegate::test
