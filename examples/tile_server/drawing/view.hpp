#pragma once

// What part of the world a picture shows, and where a place falls on it.

#include <algorithm>
#include <cmath>
#include <limits>

namespace tile_server {

struct Point {
  double x = 0;
  double y = 0;
};

/// Empty until it includes a point.
struct Box {
  double min_x = std::numeric_limits<double>::infinity();
  double min_y = std::numeric_limits<double>::infinity();
  double max_x = -std::numeric_limits<double>::infinity();
  double max_y = -std::numeric_limits<double>::infinity();

  double width() const { return max_x - min_x; }
  double height() const { return max_y - min_y; }

  void include(Point point) {
    *this = {std::min(min_x, point.x), std::min(min_y, point.y), std::max(max_x, point.x),
             std::max(max_y, point.y)};
  }
  bool touches(const Box& other) const {
    return min_x <= other.max_x && other.min_x <= max_x && min_y <= other.max_y &&
           other.min_y <= max_y;
  }
  Box moved_east(double distance) const {
    return {min_x + distance, min_y, max_x + distance, max_y};
  }
};

/// Degrees that hold `box` and are valid: all longitudes, if it crosses the antimeridian.
inline Box within_world(const Box& box) {
  const bool crosses = box.min_x < -180 || box.max_x > 180;
  return {crosses ? -180 : box.min_x, std::max(box.min_y, -90.0), crosses ? 180 : box.max_x,
          std::min(box.max_y, 90.0)};
}

enum class Projection { web_mercator, lon_lat };

inline constexpr double kEarthRadius = 6378137;
inline constexpr double kRadiansPerDegree = M_PI / 180;
inline constexpr double kHalfEquator = M_PI * kEarthRadius;

inline Point to_web_mercator(Point lon_lat) {
  // The poles are infinitely far away. This is far beyond the edge of the tiles.
  const double latitude = std::clamp(lon_lat.y, -89.999, 89.999) * kRadiansPerDegree;
  return {lon_lat.x * kRadiansPerDegree * kEarthRadius,
          std::asinh(std::tan(latitude)) * kEarthRadius};
}

inline Point from_web_mercator(Point metres) {
  return {metres.x / kEarthRadius / kRadiansPerDegree,
          std::atan(std::sinh(metres.y / kEarthRadius)) / kRadiansPerDegree};
}

struct View {
  Projection projection = Projection::web_mercator;
  Box box;  ///< In the projection's units, x to the east.
  int width = 0;
  int height = 0;
  int scale = 1;  ///< 2 for a screen of double density, where lines take more pixels.

  static View of_tile(int z, int x, int y, int scale) {
    const double side = std::ldexp(2 * kHalfEquator, -z);
    return {Projection::web_mercator,
            {x * side - kHalfEquator, kHalfEquator - (y + 1) * side, (x + 1) * side - kHalfEquator,
             kHalfEquator - y * side},
            256 * scale,
            256 * scale,
            scale};
  }

  /// Pixels from the top left corner.
  Point to_pixel(Point lon_lat) const {
    const Point at = projection == Projection::web_mercator ? to_web_mercator(lon_lat) : lon_lat;
    return {(at.x - box.min_x) / box.width() * width, (box.max_y - at.y) / box.height() * height};
  }

  Point to_lon_lat(Point pixel) const {
    const Point at{box.min_x + pixel.x / width * box.width(),
                   box.max_y - pixel.y / height * box.height()};
    return projection == Projection::web_mercator ? from_web_mercator(at) : at;
  }
};

}  // namespace tile_server
