#include "drawing/map.hpp"

#include <utility>

#include "drawing/gdal_support.hpp"
#include "drawing/raster_map.hpp"
#include "drawing/shapes.hpp"
#include "drawing/vector_map.hpp"

namespace tile_server {
namespace {

absl::StatusOr<GDALDatasetUniquePtr> open_dataset(const std::string& name) {
  GDALAllRegister();
  // Failures reach the caller as statuses.
  CPLSetErrorHandler(CPLQuietErrorHandler);
  GDALDatasetUniquePtr dataset(
      GDALDataset::Open(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR));
  if (!dataset) return gdal_failure("open the dataset");
  return dataset;
}

Shapes sea_with_graticule() {
  Shapes shapes;
  shapes.push_back({Shape::Kind::area,
                    Ink::sea,
                    Ink::none,
                    {Path({{-180, -90}, {180, -90}, {180, 90}, {-180, 90}, {-180, -90}})}});
  Shape graticule{Shape::Kind::line, Ink::graticule, Ink::none, {}};
  for (int degrees = -180; degrees < 180; degrees += 15) {
    const double at = degrees;
    graticule.paths.push_back(Path({{at, -90}, {at, 90}}));
    if (std::abs(degrees) < 90) graticule.paths.push_back(Path({{-180, at}, {180, at}}));
  }
  shapes.push_back(std::move(graticule));
  return shapes;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Map>> open_map(const std::string& dataset) {
  const auto opened = open_dataset(dataset);
  if (!opened.ok()) return opened.status();
  GDALDataset& data = **opened;
  if (data.GetRasterCount() > 0) return open_raster_map(dataset);
  if (const char* part = data.GetMetadataItem("SUBDATASET_1_NAME", "SUBDATASETS")) {
    return absl::InvalidArgumentError(
        std::string("the dataset holds several rasters; name one that gdalinfo lists, such as ") +
        part);
  }

  Shapes shapes;
  for (OGRLayer* layer : data.GetLayers()) {
    absl::Status read = read_shapes(*layer, Edges::straight, shapes);
    if (!read.ok()) return read;
  }
  if (shapes.empty()) return absl::InvalidArgumentError("the dataset holds nothing to draw");
  return make_vector_map(std::move(shapes));
}

absl::StatusOr<std::unique_ptr<Map>> open_world_atlas(std::string_view topojson) {
  // The driver takes a document in place of a file's name.
  const auto atlas = open_dataset(std::string(topojson));
  if (!atlas.ok()) return atlas.status();
  Shapes shapes = sea_with_graticule();
  absl::Status read = read_shapes(*(*atlas)->GetLayerByName("countries"), Edges::shortest, shapes);
  if (!read.ok()) return read;
  return make_vector_map(std::move(shapes));
}

}  // namespace tile_server
