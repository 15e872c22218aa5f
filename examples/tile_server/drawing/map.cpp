#include "drawing/map.hpp"

#include <utility>

#include "drawing/gdal_support.hpp"
#include "drawing/raster_map.hpp"
#include "drawing/shapes.hpp"
#include "drawing/vector_map.hpp"

namespace tile_server {
namespace {

GDALDatasetUniquePtr start_gdal_and_open(const std::string& name) {
  GDALAllRegister();
  // Failures reach the caller as exceptions.
  CPLSetErrorHandler(CPLQuietErrorHandler);
  return open_dataset(name, GDAL_OF_RASTER | GDAL_OF_VECTOR);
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

std::unique_ptr<Map> open_map(const std::string& dataset) {
  const GDALDatasetUniquePtr data = start_gdal_and_open(dataset);
  if (data->GetRasterCount() > 0) return open_raster_map(dataset);
  if (const char* part = data->GetMetadataItem("SUBDATASET_1_NAME", "SUBDATASETS")) {
    throw std::runtime_error(
        std::string("the dataset holds several rasters; name one that gdalinfo lists, such as ") +
        part);
  }

  Shapes shapes;
  for (OGRLayer* layer : data->GetLayers()) read_shapes(*layer, Edges::straight, shapes);
  if (shapes.empty()) throw std::runtime_error("the dataset holds nothing to draw");
  return make_vector_map(std::move(shapes));
}

std::unique_ptr<Map> open_world_atlas(std::string_view topojson) {
  // The driver takes a document in place of a file's name.
  const GDALDatasetUniquePtr atlas = start_gdal_and_open(std::string(topojson));
  Shapes shapes = sea_with_graticule();
  read_shapes(*atlas->GetLayerByName("countries"), Edges::shortest, shapes);
  return make_vector_map(std::move(shapes));
}

}  // namespace tile_server
