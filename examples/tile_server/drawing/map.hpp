#pragma once

// Opening and drawing a map throw `std::runtime_error` if they fail.

#include <memory>
#include <string>
#include <string_view>

#include "drawing/image.hpp"
#include "drawing/view.hpp"

namespace tile_server {

/// A dataset that can be drawn. Thread-safe.
class Map {
 public:
  virtual ~Map() = default;

  /// Longitudes and latitudes that hold all of the data.
  virtual Box extent() const = 0;

  /// Transparent where there is no data. May block on the disk.
  virtual Image draw(const View& view) const = 0;
};

/// Any raster or vector dataset that GDAL reads and can place on the Earth.
std::unique_ptr<Map> open_map(const std::string& dataset);

/// The countries of a world-atlas file, on a sea.
std::unique_ptr<Map> open_world_atlas(std::string_view topojson);

}  // namespace tile_server
