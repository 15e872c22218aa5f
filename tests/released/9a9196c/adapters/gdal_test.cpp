// tilegate/gdal.hpp.

#include "tilegate/gdal.hpp"

#include "site.hpp"

namespace released {

TEST(Gdal, ResolvesACrs) {
  const tilegate::gdal::CrsResolverOptions options{2};
  EXPECT_EQ(options.max_cached, 2U);
  const auto resolver = tilegate::gdal::make_crs_resolver(options);
  EXPECT_EQ(resolver->describe("EPSG:32632").value().metres_per_unit, 1);
  EXPECT_NEAR(resolver->to_wgs84("EPSG:32632", {500'000, 0, 501'000, 1000}).value().west, 9, 0.01);
}

TEST(Gdal, DescribesReads) {
  GDALAllRegister();
  const std::shared_ptr<const tilegate::CrsResolver> resolver = tilegate::gdal::make_crs_resolver();
  const tilegate::gdal::RasterWindow window{1, 2, 30, 40, 5, 6};
  EXPECT_EACH((window.x_offset, window.y_offset, window.x_size, window.y_size, window.buffer_width,
               window.buffer_height),
              1, 2, 30, 40, 5, 6);
  GDALDatasetH raster = GDALCreate(GDALGetDriverByName("MEM"), "", 64, 64, 1, GDT_Byte, nullptr);
  const tilegate::MapRequest pixels = tilegate::gdal::raster_request(raster, window, *resolver);
  EXPECT_EACH((pixels.kind, pixels.width, pixels.height), tilegate::RequestKind::coverage, 5, 6);
  GDALClose(raster);

  const Site site;
  const std::string file =
      site.write("roads.geojson", R"({"type": "Point", "coordinates": [1, 2]})");
  GDALDatasetH vector = GDALOpenEx(file.c_str(), GDAL_OF_VECTOR, nullptr, nullptr, nullptr);
  const tilegate::MapRequest features =
      tilegate::gdal::vector_request(GDALDatasetGetLayer(vector, 0), 70, *resolver);
  EXPECT_EACH((features.kind, features.count, features.layers.at(0)),
              tilegate::RequestKind::features, 70, "roads");
  GDALClose(vector);
}

}  // namespace released
