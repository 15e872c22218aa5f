#include <gdal_priv.h>
#include <gtest/gtest.h>
#include <ogrsf_frmts.h>

#include <array>

#include "cost/requests.hpp"
#include "pool/waiting_world.hpp"
#include "tilegate/gdal.hpp"

namespace tilegate::gdal {
namespace {

using test::cost_of;

class GdalRequests : public ::testing::Test {
 protected:
  GdalRequests() { GDALAllRegister(); }

  static OGRSpatialReference crs_of(const char* definition) {
    OGRSpatialReference crs;
    EXPECT_EQ(crs.SetFromUserInput(definition), OGRERR_NONE);
    crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    return crs;
  }

  /// 100,000 pixels square, with none behind it.
  GDALDatasetH raster(const char* definition, double west, double north, double pixel) {
    dataset_.reset(GetGDALDriverManager()->GetDriverByName("MEM")->Create("", 100'000, 100'000, 0,
                                                                          GDT_Byte, nullptr));
    if (definition != nullptr) {
      const OGRSpatialReference crs = crs_of(definition);
      std::array<double, 6> to_map = {west, pixel, 0, north, 0, -pixel};
      dataset_->SetSpatialRef(&crs);
      GDALSetGeoTransform(dataset_.get(), to_map.data());
    }
    return dataset_.get();
  }

  OGRLayerH layer(OGRSpatialReference crs) {
    dataset_.reset(GetGDALDriverManager()->GetDriverByName("Memory")->Create("", 0, 0, 0,
                                                                             GDT_Unknown, nullptr));
    return OGRLayer::ToHandle(dataset_->CreateLayer("roads", &crs));
  }

  const CrsResolver& resolver() const { return *resolver_; }

 private:
  std::shared_ptr<const CrsResolver> resolver_ = make_crs_resolver();
  GDALDatasetUniquePtr dataset_;
};

TEST_F(GdalRequests, ARasterWindowCostsAsMuchAsItsTiles) {
  GDALDatasetH dataset = raster("EPSG:25832", 400'000, 5'700'000, 10);
  const MapRequest native = raster_request(dataset, {0, 0, 512, 512}, resolver());
  EXPECT_EQ(native.region.crs, "EPSG:25832");
  EXPECT_NEAR(native.region.bounds.value().north, 51.44, 0.01);
  EXPECT_EQ(cost_of(native), 4 * cost_of(Tile{14}));
  EXPECT_EQ(cost_of(raster_request(dataset, {0, 0, 4096, 4096, 256, 256}, resolver())),
            cost_of(Tile{10}));
}

TEST_F(GdalRequests, ARasterInDegreesIsLongitudeFirst) {
  const MapRequest request =
      raster_request(raster("EPSG:4326", 10, 50, 0.001), {1000, 0, 1000, 2000}, resolver());
  EXPECT_DOUBLE_EQ(request.region.bounds.value().west, 11);
  EXPECT_DOUBLE_EQ(request.region.bounds.value().south, 48);
}

TEST_F(GdalRequests, ACrsWithoutACodeKeepsItsUnit) {
  GDALDatasetH dataset =
      raster("+proj=laea +lat_0=12 +lon_0=34 +ellps=WGS84 +units=km", 0, 0, 0.01);
  EXPECT_EQ(cost_of(raster_request(dataset, {0, 0, 256, 256}, resolver())), cost_of(Tile{14}));
}

TEST_F(GdalRequests, ARasterThatIsNowhereTakesTheDearestWeight) {
  EXPECT_EQ(cost_of(raster_request(raster(nullptr, 0, 0, 0), {0, 0, 256, 256}, resolver())), 64);
}

TEST_F(GdalRequests, AVectorFilterIsPricedByItsArea) {
  OGRLayerH roads = layer(crs_of("EPSG:27700"));
  EXPECT_EQ(cost_of(vector_request(roads, 5000, resolver())), 50);
  OGR_L_SetSpatialFilterRect(roads, 400'000, 200'000, 402'500, 201'000);
  const MapRequest request = vector_request(roads, 5000, resolver());
  EXPECT_EQ(request.layers.at(0), "roads");
  EXPECT_EQ(cost_of(request), 3);
}

TEST_F(GdalRequests, AVectorFilterFollowsTheLayersAxisOrder) {
  OGRLayerH roads = layer(crs_of("EPSG:4326"));
  OSRSetAxisMappingStrategy(OGR_L_GetSpatialRef(roads), OAMS_AUTHORITY_COMPLIANT);
  OGR_L_SetSpatialFilterRect(roads, 50, 10, 51, 12);
  EXPECT_DOUBLE_EQ(vector_request(roads, {}, resolver()).region.bounds.value().east, 12);
}

TEST_F(GdalRequests, AReadWaitsForASlot) {
  PolicyDefinition definition = test::pooled(1);
  definition.defaults.cost_model = nullptr;
  test::WaitingWorld world(definition);
  const MapRequest read = raster_request(raster("EPSG:3857", 0, 0, 0.5), {0, 0, 256, 256, 256, 256},
                                         *make_crs_resolver());
  Admission holder = world.queue.admit_or_wait(world.gate, {"acme"}, "maps", read);
  test::Asked next;
  world.queue.admit_or_wait(world.gate, {"acme"}, "maps", read, {},
                            test::WaitingWorld::keep_in(next));
  world.pass(kSecond);
  EXPECT_EQ(next.outcome(), std::nullopt);
  holder.finish();
  world.pass(1);
  EXPECT_EQ(next.outcome(), Outcome::allowed);
}

}  // namespace
}  // namespace tilegate::gdal
