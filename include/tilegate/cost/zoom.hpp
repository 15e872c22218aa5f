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
  // Half a zoom further, the binary exponent is the rounded logarithm, and much quicker to get.
  constexpr double kHalfAZoom = 1.414213562373096;  // The root of 2, rounded up so that ties go up.
  const double ratio = web_mercator_resolution(0) * kHalfAZoom / resolution;
  if (ratio >= 1 << kMaxZoom) return kMaxZoom;
  return ratio >= 1 ? std::ilogb(ratio) : 0;
}

}  // namespace tilegate
