#pragma once

#include <algorithm>
#include <cmath>

namespace tilegate {

/// A box in degrees of WGS 84. West above east crosses the antimeridian.
struct GeoBox {
  double west = -180;
  double south = -90;
  double east = 180;
  double north = 90;
};

namespace detail {

inline constexpr double kPi = 3.14159265358979323846;
inline constexpr double kRadiansPerDegree = kPi / 180;
/// The radius of Web Mercator's sphere, in metres.
inline constexpr double kEquatorRadius = 6'378'137;
/// 111,319.49: a degree along the equator.
inline constexpr double kMetresPerDegree = kEquatorRadius * kRadiansPerDegree;
/// The radius of the sphere that areas are measured on.
inline constexpr double kMeanRadiusKm = 6371.0088;

/// Degrees from `west` eastwards to `east`.
inline double longitude_span(double west, double east) {
  return west <= east ? east - west : std::fmod(east - west, 360) + 360;
}

/// `box` with its latitudes clamped and its longitudes wrapped.
inline GeoBox wrapped(GeoBox box) {
  box.south = std::clamp(box.south, -90.0, 90.0);
  box.north = std::clamp(box.north, -90.0, 90.0);
  // Web Mercator's edges, as clients round them, fall a hair to either side of the antimeridian.
  constexpr double kHair = 1e-7;
  if (!(longitude_span(box.west, box.east) < 360 - kHair)) return {-180, box.south, 180, box.north};
  const bool is_meridian = box.west == box.east;
  if (std::abs(box.west) > 180) box.west = std::remainder(box.west, 360);
  if (std::abs(box.east) > 180) box.east = std::remainder(box.east, 360);
  if (is_meridian) return box;
  if (box.west > 180 - kHair && box.east < box.west) box.west = -180;
  if (box.east < kHair - 180 && box.east < box.west) box.east = 180;
  return box;
}

/// The area on the sphere that two wrapped boxes share.
inline double shared_km2(const GeoBox& a, const GeoBox& b) {
  const double south = std::max(a.south, b.south);
  const double north = std::min(a.north, b.north);
  if (north <= south) return 0;
  const double a_east = a.west + longitude_span(a.west, a.east);
  const double b_east = b.west + longitude_span(b.west, b.east);
  double degrees = 0;
  for (const double turn : {-360.0, 0.0, 360.0}) {
    degrees += std::max(0.0, std::min(a_east, b_east + turn) - std::max(a.west, b.west + turn));
  }
  return kMeanRadiusKm * kMeanRadiusKm * degrees * kRadiansPerDegree *
         (std::sin(north * kRadiansPerDegree) - std::sin(south * kRadiansPerDegree));
}

}  // namespace detail
}  // namespace tilegate
