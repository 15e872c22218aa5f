#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "tilegate/cost/map_request.hpp"

namespace tilegate::detail {

/// The zoom under which a request is reported. None unless it is a tile, or an image of known size
/// and box.
inline std::optional<std::uint8_t> zoom_of(const MapRequest& request) {
  double resolution = 0;
  if (request.kind == RequestKind::tile) {
    resolution = request.tile.resolution;
    if (resolution == 0) return static_cast<std::uint8_t>(std::clamp(request.tile.z, 0, kMaxZoom));
  } else if (request.width > 0 && request.height > 0 && !request.region.footprints.empty() &&
             (request.kind == RequestKind::map || request.kind == RequestKind::coverage)) {
    const Footprint& ground = request.region.footprints.front();
    resolution = std::max(ground.width / static_cast<double>(request.width),
                          ground.height / static_cast<double>(request.height));
  }
  if (resolution <= 0 || !std::isfinite(resolution)) return std::nullopt;
  return static_cast<std::uint8_t>(nearest_zoom(resolution));
}

}  // namespace tilegate::detail
