// What only some servers offer, and what they read in different ways.

#include <gtest/gtest.h>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

class Servers : public testing::Test {
 protected:
  Units cost(const std::string& target, std::string_view body = {}) const {
    return channels.cost(target, body);
  }

  const std::string street = "&WIDTH=256&HEIGHT=256&SRS=EPSG:3857&BBOX=" + tile_box(18, 9, 9);
  const Channels channels{"{max_features: 10000}",
                          "{name: q, url_path: '/qgis/**', protocol: ows, server: qgis},"
                          "{name: m, url_path: '/ms/**', protocol: ows, server: mapserver},"
                          "{name: g, url_path: '/geoserver/**', protocol: ows},"
                          "{name: a, url_path: '/any/**', protocol: ows},"};
};

TEST_F(Servers, APrintCostsWhatTheSamePictureDoes) {
  const std::string print = "REQUEST=GetPrint&VERSION=1.3.0&CRS=EPSG:3857&LAYERS=a,b,c,d";
  const std::string extent = "&map0:EXTENT=0,5000000,900000,6200000";
  EXPECT_EQ(cost("/ows?" + print + extent + "&TEMPLATE=A2&DPI=300"), 33'991);
  EXPECT_EQ(cost("/ows", print + extent + "&TEMPLATE=plan_a2"), 33'991);
  const Units page = cost("/ows?" + print + extent + "&TEMPLATE=A3");
  EXPECT_EQ(cost("/ows?" + print + extent + "&TEMPLATE=area4"), page);
  EXPECT_NEAR(static_cast<double>(cost("/ows?" + print + extent + "&map0:LAYERS=a,b")),
              static_cast<double>(page) / 2, 1);
  EXPECT_NEAR(static_cast<double>(cost("/ows?" + print + extent + "&MAP1:extent=0,0,9e5,12e5")),
              static_cast<double>(page) * 2, 1);
  EXPECT_EQ(cost("/ows?" + print + "&map0:EXTENT=0,0,1,1&map0:SCALE=1e9"), cost("/ows?" + print));
}

TEST_F(Servers, AnAtlasCostsAPageForEachFeature) {
  const std::string print = "/ows?REQUEST=GetPrint&LAYERS=a&DPI=1";
  EXPECT_EQ(cost(print + "&ATLAS_PK=1,2,3"), 3 * 64);
  EXPECT_EQ(cost(print + "&ATLAS_PK=*"), 10'000 * 64);
  EXPECT_EQ(Channels().quote(print + "&ATLAS_PK=*").outcome, Outcome::too_expensive);
}

TEST_F(Servers, GeoServerTakesTheOperationFromThePath) {
  const std::string map = "?layers=a,b&srs=EPSG:4326&bbox=0,40,20,60&width=6000&height=6000";
  for (const std::string path : {"/geoserver/wms/reflect", "/geoserver/town/wms/GetMap",
                                 "/any/ows/kml", "/geoserver/wms/animate"}) {
    EXPECT_EQ(cost(path + map), 30'762) << path;
  }
  EXPECT_EQ(cost("/geoserver/wms/animate?layers=a&aparam=time&avalues=1,2%5C,5,3" + street), 3);
  EXPECT_EQ(cost("/geoserver/wms/reflect?layers=a"), 16 * 64);
  EXPECT_EQ(cost("/geoserver/wfs/GetFeature?typeName=a"), 100);
  EXPECT_EQ(cost("/geoserver/wms/reflect?request=GetCapabilities"), 1);
}

TEST_F(Servers, QgisPassesOverTheLimitsOfWfs2) {
  for (const std::string limit : {"&COUNT=1", "&RESOURCEID=a.1"}) {
    const std::string query = "?SERVICE=WFS&REQUEST=GetFeature&TYPENAME=a" + limit;
    EXPECT_EQ(cost("/qgis" + query + "&VERSION=2.0.0"), 100);
    EXPECT_EQ(cost("/any" + query), 100);
    EXPECT_EQ(cost("/any" + query + "&VERSION=2.0.0"), 1);
    EXPECT_EQ(cost("/ms" + query), 1);
    EXPECT_EQ(cost("/ms" + query + "&VERSION=2.0.0&VERSION=1.1.0"), 100);
  }
  EXPECT_EQ(cost("/qgis?REQUEST=GetFeature&TYPENAME=a&MAXFEATURES=1"), 1);
}

TEST_F(Servers, QgisDrawsLayerAndLayersAndExportsDxf) {
  const std::string map = "?REQUEST=GetMap&VERSION=1.1.1&LAYERS=a&LAYER=b,c,d,e" + street;
  EXPECT_EQ(cost("/qgis" + map), 5);
  EXPECT_EQ(cost("/any" + map), 5);
  EXPECT_EQ(cost("/ms" + map), 1);
  EXPECT_EQ(cost("/qgis?REQUEST=GetMap&FORMAT=application/dxf&LAYERS=a,b"), 200);
  EXPECT_EQ(cost("/any?REQUEST=GetLegendGraphic&LAYER=a&SHOWFEATURECOUNT=true"), 65);
  EXPECT_EQ(cost("/any?REQUEST=GetLegendGraphic&LAYER=a&SRCWIDTH=256&SRCHEIGHT=256" + street), 2);
}

TEST_F(Servers, ATileByPathCostsWhatTheTileDoes) {
  for (const std::string path :
       {"/any/wmts/1.0.0/a/default/GoogleMapsCompatible/13/2777/4300.jpg",
        "/any/wmts/a/webmercator/13/4300/2777.png",
        "/geoserver/gwc/service/wmts/rest/a/style/EPSG:900913/EPSG:900913:13/2777/4300",
        "/geoserver/gwc/service/tms/1.0.0/a@EPSG:900913@png/13/4300/2777.png?flipY=true",
        "/geoserver/gwc/service/gmaps?layers=a&zoom=13&x=4300&y=2777"}) {
    const http::Quote quote = channels.quote(path);
    const Tile& tile = quote.request.tile;
    EXPECT_EQ(std::tuple(quote.price.value().quota, tile.x, tile.y, tile.rows_from_south),
              std::tuple(8, 4300, 2777, false))
        << path;
  }
  EXPECT_EQ(cost("/any/wmts/1.0.0/WMTSCapabilities.xml"), 1);
  for (const std::string path :
       {"/ms/wmts/1.0.0/a/default/g/18/1/1.png", "/any/wmts/1.0.0/a/default/g/18/1/1.png?map=b",
        "/geoserver/gwc/service/wmts/rest/a/style/set/3/1/18/100/100"}) {
    EXPECT_EQ(cost(path), 64) << path;
  }
}

TEST_F(Servers, OnlyGeoServerIsTrustedToObeyCql) {
  const auto filtered = [&](const std::string& path, const std::string& filter) {
    return cost(path +
                "?request=GetFeature&version=1.1.0&typeName=a&CQL_FILTER=" + escaped(filter));
  };
  const std::string box = "BBOX(geom, 1000000, 6000000, 1000300, 6000300, 'EPSG:3857')";
  for (const std::string& filter :
       {box + " AND kind='bakery'", "name='a OR b' and (size BETWEEN 1 AND 2 AND " + box + ")",
        "(a=1 OR b=2) AND " + box, std::string("INTERSECTS(geom, POINT(1000000 6000000))")}) {
    EXPECT_EQ(filtered("/geoserver/ows", filter), 1) << filter;
    EXPECT_EQ(filtered("/any", filter), 100) << filter;
  }
  for (const std::string& filter :
       {box + " AND a=1 OR b=2", "NOT " + box, box + " = false", box + ";INCLUDE",
        "name='x AND " + box + " AND y'", "(" + box + ") OR a=1",
        std::string("INTERSECTS(geom, buffer(POINT(1 1), 99))")}) {
    EXPECT_EQ(filtered("/geoserver/ows", filter), 100) << filter;
  }
}

TEST_F(Servers, ARequestMayBeAppendedToACapabilitiesUrl) {
  const std::string capabilities = "/ows?SERVICE=WMS&REQUEST=GetCapabilities&VERSION=1.3.0";
  const std::string map = "&service=WMS&version=1.1.1&request=GetMap&layers=a,b" + street;
  EXPECT_EQ(cost(capabilities + map), 2);
  EXPECT_EQ(cost("/ows?" + map + "&REQUEST=GetCapabilities"), 2);
  EXPECT_EQ(channels.flaw(capabilities + map + "&REQUEST=GetFeature"),
            "REQUEST is given twice, with different values.");
  EXPECT_EQ(channels.flaw(capabilities + map + "&width=9000"),
            "WIDTH is given twice, with different values.");
}

TEST_F(Servers, AFractionalSizeIsRoundedUp) {
  const std::string map = "/ows?REQUEST=GetMap&BBOX=0,0,1,1&HEIGHT=402.75&WIDTH=";
  const MapRequest request = channels.quote(map + "611.4").request;
  EXPECT_EQ(std::pair(request.width, request.height), (std::pair<Units, Units>(612, 403)));
  for (const char* unclear : {"1.5e3", "-1.5", "0.5"}) {
    EXPECT_EQ(channels.quote(map + unclear).outcome, Outcome::bad_request) << unclear;
  }
}

TEST(Templates, SizesAndBoxesCountWhenTheyHaveAUnit) {
  const Channels channels("{}",
                          "{name: s, url_path: '/s/{view}/{width:px}x{height:px}{scale}.png'},"
                          "{name: z, url_path: '/z/{lon},{lat},{z}/{width:px}x{height:px}.png'},"
                          "{name: b, url_path: '/b/{bbox:degrees}/{width:px}x{height:px}.png'},"
                          "{name: p, url_path: '/p/{width}x{height}.png', kind: map},"
                          "{name: t, url_path: '/t/{size:px}/{z}/{x}/{y}{scale}.png'},"
                          "{name: q, url_path: '/q/{z}/{x}/{y}.png?tileSize={size:px}'},");
  EXPECT_EQ(channels.cost("/s/a/100x100.png"), 64);
  EXPECT_EQ(channels.cost("/s/a/4096x4096@3x.png"), 64 * 256 * 9);
  EXPECT_EQ(channels.cost("/z/8.5,47.3,12/512x512.png"), 8 * 4);
  EXPECT_EQ(channels.cost("/b/0,0,0.0439,0.0439/512x512.png"), 4 * 4);
  EXPECT_EQ(channels.cost("/p/4096x4096.png"), 1024);
  EXPECT_EQ(channels.cost("/t/512/14/1/1.png"), channels.cost("/t/256/14/1/1@2x.png"));
  EXPECT_EQ(channels.cost("/q/14/1/1.png"), 4);
  EXPECT_EQ(channels.cost("/q/14/1/1.png?tilesize=1024"), 64);
}

TEST(Templates, AFileCostsTheBytesThatAreAskedFor) {
  const Channels channels("{}",
                          "{name: f, url_path: /f, block_size: 65536, file_size: 6553600},"
                          "{name: u, url_path: /u, block_size: 65536},");
  const auto ranged = [&](std::string_view range, std::string_view other = "Accept") {
    const std::array<http::Field, 2> headers = {{{"Range", range}, {other, "x"}}};
    return channels.filter().quote({"GET", "/f", headers}).price.value().quota;
  };
  EXPECT_EQ(ranged("bytes=0-16383"), 1);
  EXPECT_EQ(ranged("bytes=-655360"), 10);
  EXPECT_EQ(ranged("bytes=3276800-"), 50);
  for (const char* whole : {"bytes=0-1,5-6", "bytes=9-1", "lines=0-1", "bytes=0-99999999999"}) {
    EXPECT_EQ(ranged(whole), 100) << whole;
  }
  EXPECT_EQ(ranged("bytes=0-1", "If-Range"), 100);
  EXPECT_EQ(channels.quote("/f", {}, "HEAD").price.value().quota, 1);
  EXPECT_EQ(channels.quote("/u").outcome, Outcome::too_expensive);
}

TEST(Ows, AnUnknownOperationCanBeRefused) {
  const Channels channels("{unknown: refuse}");
  EXPECT_EQ(channels.quote("/ows?REQUEST=Execute").outcome, Outcome::too_expensive);
  EXPECT_EQ(channels.cost("/ows?REQUEST=GetStyles"), 1);
}

}  // namespace
}  // namespace tilegate::test
