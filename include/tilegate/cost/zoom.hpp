#pragma once

// Zooms and resolutions. A resolution is in metres a pixel, with a degree as 111,319.49 m.

#include <cmath>

#include "tilegate/cost/geo_box.hpp"

namespace tilegate {

inline constexpr int kMaxZoom = 30;

/// The resolution of 256-pixel Web Mercator tiles at `zoom`.
inline double web_mercator_resolution(int zoom) {
  return 360 * detail::kMetresPerDegree / 256 * std::exp2(-static_cast<double>(zoom));
}

/// The resolution at `level` of the geodetic quad, which starts with two tiles side by side.
inline double geodetic_resolution(int level) { return web_mercator_resolution(level) / 2; }

/// The Web Mercator zoom, from 0 to `kMaxZoom`, that is nearest to `resolution` by ratio.
inline int nearest_zoom(double resolution) {
  const double zoom = std::round(std::log2(web_mercator_resolution(0) / resolution));
  if (zoom >= kMaxZoom) return kMaxZoom;
  return zoom > 0 ? static_cast<int>(zoom) : 0;
}

}  // namespace tilegate
