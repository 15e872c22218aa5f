#include <gtest/gtest.h>

#include <string>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kService = "/arcgis/rest/services/Folder/Demo/MapServer/";

TEST(ArcGis, KnowsItsResources) {
  const Channels channels("{metadata: 2, unknown: 7, write: 5}");
  for (const std::string& target :
       {kService, kService + "0?f=json", kService + "layers", kService + "legend",
        kService + "WMTS/1.0.0/WMTSCapabilities.xml",
        std::string("/arcgis/rest/services/Folder")}) {
    EXPECT_EQ(channels.cost(target), 2) << target;
  }
  EXPECT_EQ(channels.cost(kService + "0/17"), 1);
  EXPECT_EQ(channels.cost(kService + "0/applyEdits", "adds=[]"), 5);
  EXPECT_EQ(channels.cost(kService + "exportTiles/jobs/17"), 2);
  EXPECT_EQ(channels.cost("/arcgis/rest/services/Tools/GPServer/Buffer/execute"), 7);
  EXPECT_EQ(channels.cost(kService + "WMTS?request=GetTile&tilematrix=10"), 16);
  EXPECT_EQ(channels.cost("/arcgis/services/Demo/MapServer/WMSServer?request=GetCapabilities"), 2);
}

TEST(ArcGis, ExportIsAMap) {
  const Channels channels("{layers: {'0': {}, '1': {factor: 2}}}");
  const std::string box = kService + "export?bboxSR=102100&bbox=" + tile_box(18, 9, 9);
  const std::string tile = box + "&size=256,256";
  EXPECT_EQ(channels.cost(tile + "&layers=show:01"), 2);
  EXPECT_EQ(channels.cost(tile + "&layers=hide:1"), 3);
  EXPECT_EQ(channels.cost(tile + "&layers=show:0&mapScale=50000000"), 64);
  EXPECT_EQ(channels.cost(tile + "&layers=show:0&dynamicLayers=" +
                          escaped(R"([{"source":{"mapLayerId":1}},{"source":{"mapLayerId":1}}])")),
            5);
  EXPECT_EQ(channels.quote(box).request.width, 400);
  EXPECT_EQ(
      bounds_of(channels.quote(
          kService + "export?bbox=" +
          escaped(R"({"xmin":1,"ymin":2,"xmax":3,"ymax":4,"spatialReference":{"wkid":4326}})"))),
      "1 2 3 4");
  EXPECT_EQ(channels.flaw(box + "&size=256"), "size must be a width and a height.");
}

TEST(ArcGis, AQueryIsBoundedOnlyByWhatBoundsIt) {
  const Channels channels("{max_features: 100000}");
  const std::string query = kService + "0/query?inSR=4326&";
  const std::string small = query + "geometry=0,0,0.1,0.1&";
  EXPECT_EQ(channels.cost(small), 124);
  EXPECT_EQ(
      channels.cost(kService + "0/query",
                    "inSR=4326&geometry=" + escaped(R"({"rings":[[[0,0],[0.1,0],[0,0.1]]]})")),
      124);
  EXPECT_EQ(channels.cost(query + "geometry=5,50"), 1);
  EXPECT_EQ(channels.cost(small + "resultRecordCount=500"), 5);
  EXPECT_EQ(channels.cost(small + "returnCountOnly=true"), 64);
  EXPECT_EQ(channels.cost(query + "objectIds=1,2,3"), 1);
  for (const std::string& target :
       {small + "distance=far", small + "spatialRel=esriSpatialRelRelation",
        query + "resultRecordCount=1&returnIdsOnly=true", query + "geometry={x:1,y}",
        query + "geometry=" + escaped(R"({"x":1,"y":1,"rings":[[[-170,-80],[170,80]]]})"),
        query + "geometry=" + escaped(R"({"rings":)") + std::string(20'000, '[')}) {
    EXPECT_EQ(channels.cost(target), 1000) << target.substr(0, 200);
  }
}

TEST(ArcGis, BareKeysAndADistanceBoundAQuery) {
  const Channels channels("{max_features: 100000}");
  const std::string point = kService + "0/query?inSR=4326&geometry={x:8,y:0}";
  EXPECT_EQ(channels.cost(point), 1);
  EXPECT_EQ(channels.cost(point + "&distance=200"), 1);
  EXPECT_EQ(channels.cost(point + "&distance=5&units=esriSRUnit_Kilometer"), 100);
  EXPECT_EQ(channels.cost(point + "&distance=9000&units=esriSRUnit_StatuteMile"), 1000);
}

TEST(ArcGis, IdentifyIsAClickUnlessItCoversAnArea) {
  const Channels channels("{max_features: 100000}");
  const std::string identify = kService + "identify?sr=4326&geometry=";
  EXPECT_EQ(channels.quote(identify + "8.5,47.3&tolerance=3").request.kind,
            RequestKind::feature_info);
  EXPECT_EQ(channels.cost(identify + "8.5,47.3&tolerance=3&layers=all:1,2"), 2);
  EXPECT_EQ(channels.cost(identify + "0,0,0.1,0.1&tolerance=3"), 124);
  EXPECT_EQ(channels.cost(identify + "8.5,47.3&tolerance=9999"), 1000);
}

TEST(ArcGis, ExportsCostAllThatTheyAskFor) {
  const Channels channels("{max_features: 10000, layers: {'9': {extent: [0, 0, 1, 1]}, '*': {}}}");
  EXPECT_EQ(channels.cost(kService + "createReplica?layers=0,1,2"), 300);
  EXPECT_EQ(channels.cost(kService + "createReplica?layers=[9]"), 12'364);
  EXPECT_EQ(channels.cost(kService + "find?searchText=a&layers=9"), 100);
  EXPECT_EQ(channels.cost(kService + "3/queryRelatedRecords"), 100);
  const std::string tiles = kService + "exportTiles?";
  EXPECT_EQ(channels.cost(tiles + "levels=0-2,4"), 64 * (1 + 4 + 16 + 256));
  const std::string town = tiles + "exportExtent=500000,6000000,509000,6009000";
  EXPECT_EQ(channels.cost(town + "&levels=12-14"), 8 + 8 * 4 + 4 * 16);
  EXPECT_EQ(channels.cost(town + "&exportBy=Scale&levels=36111.9"), 4 * 16);
  EXPECT_GT(channels.cost(town + "&levels=14&areaOfInterest={}"), 1'000'000'000);
}

}  // namespace
}  // namespace tilegate::test
