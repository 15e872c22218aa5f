#pragma once

#include <memory>
#include <string>

#include "drawing/map.hpp"

namespace tile_server {

/// Shows a colour table, red, green and blue bands, or else the first band as grey. Values that are
/// not bytes are stretched over their range.
std::unique_ptr<Map> open_raster_map(const std::string& dataset);

}  // namespace tile_server
