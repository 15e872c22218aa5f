#pragma once

// Vector data as plain longitudes and latitudes, which any number of threads may draw.

#include <cstdint>
#include <utility>
#include <vector>

#include "drawing/view.hpp"

class OGRLayer;

namespace tile_server {

/// The colours of a vector map. `kLandTints` of them begin at `land`.
enum class Ink : std::uint8_t { none, sea, graticule, border, line, dot, land };
inline constexpr int kLandTints = 6;

/// Longitudes run on past 180 degrees where a path crosses the antimeridian.
struct Path {
  explicit Path(std::vector<Point> lon_lats) : points(std::move(lon_lats)) {
    for (const Point& point : points) bounds.include(point);
    // A ring that ends a full turn from its start holds a pole.
    if (std::abs(points.back().x - points.front().x) > 180) pole = points.front().y < 0 ? -90 : 90;
  }

  std::vector<Point> points;
  Box bounds;
  double pole = 0;  ///< The latitude of the pole within a ring, or 0.
};

struct Shape {
  enum class Kind : std::uint8_t { area, line, dot };

  Kind kind = Kind::area;
  Ink ink = Ink::none;
  Ink outline = Ink::none;
  std::vector<Path> paths;  ///< Of an area, its rings.
};

using Shapes = std::vector<Shape>;

/// How an edge joins its ends: straight in the layer's CRS, or the short way round the globe.
enum class Edges { straight, shortest };

/// Appends the layer's features. A layer without a CRS must be in degrees. Throws
/// `std::runtime_error` if the layer cannot be read or placed.
void read_shapes(OGRLayer& layer, Edges edges, Shapes& shapes);

}  // namespace tile_server
