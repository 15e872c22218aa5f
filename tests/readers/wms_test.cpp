#include <gtest/gtest.h>

#include <string>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kMap = "/ows?REQUEST=GetMap&LAYERS=a&";
const std::string kSquareMap = kMap + "WIDTH=256&HEIGHT=256&";
const std::string kWmtsTile = "/ows?REQUEST=GetTile&LAYER=a&TILEROW=1&TILECOL=2&";

TEST(Wms, PricesTheManualsExamples) {
  const Channels channels;
  EXPECT_EQ(channels.cost("/ows?REQUEST=GetMap&VERSION=1.3.0&LAYERS=a,b&WIDTH=512&HEIGHT=512"
                          "&CRS=EPSG:3857&BBOX=" +
                          tile_box(11, 1100, 671)),
            64);
  EXPECT_EQ(
      channels.cost(kMap + "VERSION=1.1.1&WIDTH=1&HEIGHT=1&SRS=EPSG:4326&BBOX=-180,-90,180,90"),
      64);
}

TEST(Wms, TakesTheAxisOrderFromVersionAndCrs) {
  const auto bounds = [](const std::string& rest) {
    return bounds_of(Channels().quote(kSquareMap + "BBOX=1,2,3,4&" + rest));
  };
  EXPECT_EQ(bounds("VERSION=1.1.1&SRS=EPSG:4326"), "1 2 3 4");
  EXPECT_EQ(bounds("VERSION=1.3.0&CRS=EPSG:4326"), "2 1 4 3");
  EXPECT_EQ(bounds("VERSION=1.3.0&CRS=CRS:84"), "1 2 3 4");
  EXPECT_EQ(bounds("VERSION=1.3.0&SRS=CRS:84&CRS=EPSG:4326"), "2 1 4 3");
}

TEST(Wms, SquarePixelsSettleTheOrderOfAnUnknownCrs) {
  const Channels channels;
  const std::string wide = kMap + "VERSION=1.3.0&WIDTH=2048&HEIGHT=256&CRS=EPSG:3035&BBOX=";
  EXPECT_EQ(channels.cost(wide + "3000000,3000000,3020480,3002560"), 8 * 4);
  EXPECT_EQ(channels.cost(wide + "3000000,3000000,3002560,3020480"), 8 * 4);
  EXPECT_EQ(channels.cost(wide + "3000000,3000000,3020480,3001000"), 8 * 16);
}

TEST(Wms, ReadsWhatRealClientsSend) {
  const Channels channels;
  const std::string street = "VERSION=1.1.1&SRS=EPSG:3857&BBOX=" + tile_box(18, 9, 9);
  EXPECT_EQ(channels.cost(kSquareMap + street + ",&request=getmap&width=256&STYLES=%"), 1);
  EXPECT_EQ(channels.cost(kMap + "WIDTH=256.0&HEIGHT=256&" + street), 1);
  EXPECT_EQ(channels.cost(kSquareMap + "VERSION=1.1.1&SRS=EPSG:4326&BBOX=-999,-999,999,999"), 64);
}

TEST(Wms, NamesTheParameterAtFault) {
  const Channels channels;
  const std::string box = "&BBOX=0,0,1,1";
  EXPECT_EQ(channels.flaw(kMap + "HEIGHT=1" + box), "WIDTH is missing.");
  EXPECT_EQ(channels.flaw(kMap + "WIDTH=1&HEIGHT=tall" + box), "HEIGHT must be a whole number.");
  EXPECT_EQ(channels.flaw(kMap + "WIDTH=0&HEIGHT=1" + box), "WIDTH must be from 1 to 2147483647.");
  for (const char* bad :
       {"0,0,1", "0,0,1,1,1", "0,0,1,nan", "0,0,inf,1", "0,0,1e999,1", "0,0,0x1,1"}) {
    EXPECT_EQ(channels.flaw(kSquareMap + "BBOX=" + bad), "BBOX must be the four numbers of a box.");
  }
  std::string layers;
  for (int i = 0; i <= 1000; ++i) layers += "a,";
  EXPECT_EQ(channels.flaw("/ows?REQUEST=GetMap&LAYERS=" + layers),
            "LAYERS names more than 1000 layers.");
}

TEST(Wms, CountsTheLayersOfAStyle) {
  const Channels channels;
  const std::string street =
      "WIDTH=256&HEIGHT=256&VERSION=1.1.1&SRS=EPSG:3857&BBOX=" + tile_box(18, 9, 9);
  const std::string sld =
      "<StyledLayerDescriptor><NamedLayer><se:Name>A</se:Name><UserStyle/></NamedLayer>"
      "<NamedLayer><Name>b</Name><UserStyle/><UserStyle/></NamedLayer></StyledLayerDescriptor>";
  EXPECT_EQ(channels.cost(kMap + street + "&SLD_BODY=" + escaped(sld)), 3);
  EXPECT_EQ(channels.cost(kMap + street, sld), 3);
  EXPECT_EQ(Channels("{layers: {a: {}, b: {factor: 5}}}").cost(kMap + street + "&SLD=style.xml"),
            7);
}

TEST(Wms, ABufferAddsToEachSideAtTheSameResolution) {
  const Channels channels;
  const std::string map = kSquareMap + "VERSION=1.1.1&SRS=EPSG:3857&BBOX=" + tile_box(14, 9, 9);
  EXPECT_EQ(channels.cost(map + "&BUFFER=0"), 4);
  EXPECT_EQ(channels.cost(map + "&BUFFER=-100"), 4);
  EXPECT_EQ(channels.cost(map + "&buffer=128"), 4 * 4);
  EXPECT_EQ(channels.cost(map + "&BUFFER=4992"), 4 * 40 * 40);
  EXPECT_EQ(channels.flaw(map + "&BUFFER=wide"), "BUFFER must be a whole number.");
}

TEST(Wms, ALegendLargerThanATileIsAlsoAMap) {
  const Channels channels("{layers: {a: {}, b: {factor: 2}}}");
  const std::string legend = "/ows?REQUEST=GetLegendGraphic&LAYER=a&";
  EXPECT_EQ(channels.cost(legend + "WIDTH=20&HEIGHT=20"), 1);
  EXPECT_EQ(channels.cost(legend + "WIDTH=256&HEIGHT=256"), 1);
  EXPECT_EQ(channels.cost(legend + "WIDTH=10240&HEIGHT=10240&LAYERS=a"), 1 + 64 * 40 * 40);
  EXPECT_EQ(channels.cost(legend + "WIDTH=65536&LAYERS=b"), 1 + 3 * 64 * 20);
  EXPECT_EQ(channels.cost(legend + "WIDTH=512&HEIGHT=512&SRS=EPSG:3857&BBOX=" + tile_box(17, 9, 9)),
            1 + 4);
}

TEST(Wms, ReadsAnXmlGetMap) {
  const http::Quote quote = Channels().quote("/ows", R"(<ogc:GetMap version="1.1.1" service="WMS">
    <StyledLayerDescriptor><NamedLayer><Name>a</Name></NamedLayer></StyledLayerDescriptor>
    <BoundingBox srsName="http://www.opengis.net/gml/srs/epsg.xml#4326">
      <gml:coord><gml:X>-130</gml:X><gml:Y>24</gml:Y></gml:coord>
      <gml:coord><gml:X>-55</gml:X><gml:Y>50</gml:Y></gml:coord></BoundingBox>
    <Output><Size><Width>512</Width><Height>256</Height></Size></Output></ogc:GetMap>)");
  EXPECT_EQ(quote.request.layers.at(0), "a");
  EXPECT_EQ(bounds_of(quote), "-130 24 -55 50");
  EXPECT_EQ(quote.price.value().quota, 128);
}

TEST(Ows, PricesOtherOperationsByTheirKind) {
  const Channels channels("{metadata: 2, other: 3, write: 5, unknown: 7}");
  EXPECT_EQ(channels.cost("/ows?REQUEST=capabilities&WMTVER=1.0.0"), 2);
  EXPECT_EQ(channels.cost("/ows", "<wfs:DescribeFeatureType/>"), 2);
  EXPECT_EQ(channels.cost("/ows?REQUEST=GetLegendGraphic&LAYER=a"), 3);
  EXPECT_EQ(channels.cost("/ows?SERVICE=WFS&REQUEST=Transaction", "<wfs:Transaction/>"), 5);
  EXPECT_EQ(channels.cost("/ows?REQUEST=Execute"), 7);
  EXPECT_EQ(channels.cost("/ows"), 7);
  EXPECT_EQ(channels.cost("/ows?REQUEST=GetFeatureInfo&QUERY_LAYERS=a,b&FEATURE_COUNT=300"), 6);
  EXPECT_EQ(channels.quote("/ows?mode=map", "<Transaction/>").request.kind, RequestKind::write);
}

TEST(Wmts, PricesALevelByItsGrid) {
  const Channels channels("{}",
                          "{name: s, url_path: /swiss, protocol: ows, grid: swiss},"
                          "{name: t, url_path: '/t/{z}/{x}/{y}', grid: swiss},"
                          "{name: g, url_path: '/g/{z}/{x}/{y}', grid: geodetic},");
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIXSET=WebMercatorQuad&TILEMATRIX=13"), 8);
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIXSET=WorldCRS84Quad&TILEMATRIX=13"), 4);
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIX=EPSG:4326:13"), 4);
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIXSET=EPSG:900913x2&TILEMATRIX=13"), 32);
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIXSET=Swiss&TILEMATRIX=1"), 8);
  EXPECT_EQ(channels.cost("/swiss?REQUEST=GetTile&TILEMATRIXSET=2056&TILEMATRIX=2"), 1);
  EXPECT_EQ(channels.cost("/swiss?REQUEST=GetTile&TILEMATRIXSET=EPSG:3857&TILEMATRIX=2"), 64);
  EXPECT_EQ(channels.cost(kWmtsTile + "TILEMATRIXSET=own&TILEMATRIX=500m"), 64);
  EXPECT_EQ(channels.cost("/t/1/0/0"), 8);
  EXPECT_EQ(channels.cost("/g/13/0/0"), 4);
  EXPECT_EQ(channels.flaw(kWmtsTile + "TILEMATRIXSET=swiss&TILEMATRIX=3"),
            "TILEMATRIX is not a level of its grid.");
  EXPECT_EQ(channels.flaw(kWmtsTile + "TILEMATRIX=31"), "TILEMATRIX must be a level from 0 to 30.");
  EXPECT_THROW(Channels("{}", "{name: t, url_path: '/t/{z}', grid: swis},"), std::invalid_argument);
}

TEST(Wmts, ReadsXmlAndFeatureInfo) {
  const std::string tile =
      "<GetTile><Layer>a</Layer><TileMatrixSet>WebMercatorQuad</TileMatrixSet>"
      "<TileMatrix>10</TileMatrix><TileRow>-3</TileRow><TileCol>4</TileCol></GetTile>";
  const Channels channels;
  EXPECT_EQ(channels.cost("/ows", "<s:Envelope><s:Body>" + tile + "</s:Body></s:Envelope>"), 16);
  const http::Quote info = channels.quote("/ows", "<GetFeatureInfo>" + tile + "</GetFeatureInfo>");
  EXPECT_TRUE(info.request.names_a_tile);
  EXPECT_EQ(info.request.tile.y, -3);
  EXPECT_EQ(info.price.value().quota, 1);
}

}  // namespace
}  // namespace tilegate::test
