#pragma once

#include <absl/status/status.h>
#include <gdal_priv.h>
#include <ogr_spatialref.h>

#include <memory>
#include <string>

namespace tile_server {

/// This thread's last GDAL error.
inline absl::Status gdal_failure(const std::string& doing) {
  return absl::InternalError("cannot " + doing + ": " + CPLGetLastErrorMsg());
}

/// Frees a string that GDAL has allocated.
inline std::string take_text(char* text) {
  return std::unique_ptr<char, decltype(&VSIFree)>(text, VSIFree).get();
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
