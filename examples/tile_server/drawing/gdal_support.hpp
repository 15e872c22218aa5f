#pragma once

#include <gdal_priv.h>
#include <ogr_spatialref.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace tile_server {

/// This thread's last GDAL error.
inline std::runtime_error gdal_failure(const std::string& doing) {
  return std::runtime_error("cannot " + doing + ": " + CPLGetLastErrorMsg());
}

/// Frees a string that GDAL has allocated.
inline std::string take_text(char* text) {
  return std::unique_ptr<char, decltype(&VSIFree)>(text, VSIFree).get();
}

/// `kinds` has `GDAL_OF_RASTER`, `GDAL_OF_VECTOR` or both.
inline GDALDatasetUniquePtr open_dataset(const std::string& name, unsigned kinds) {
  GDALDatasetUniquePtr dataset(GDALDataset::Open(name.c_str(), kinds | GDAL_OF_VERBOSE_ERROR));
  if (!dataset) throw gdal_failure("open the dataset");
  return dataset;
}

/// Null on failure.
inline GDALDatasetUniquePtr create_in_memory(int width, int height, int bands, GDALDataType type) {
  GDALDriver* driver = GetGDALDriverManager()->GetDriverByName("MEM");
  return GDALDatasetUniquePtr(driver->Create("", width, height, bands, type, nullptr));
}

/// With x to the east, whatever order the EPSG gives the axes.
inline OGRSpatialReference epsg(int code) {
  OGRSpatialReference crs;
  crs.importFromEPSG(code);
  crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  return crs;
}

}  // namespace tile_server
