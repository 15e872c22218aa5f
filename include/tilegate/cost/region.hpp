#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/crs.hpp"
#include "tilegate/cost/detail/crs_code.hpp"
#include "tilegate/cost/geo_box.hpp"

namespace tilegate {

/// The ground that a box covers, by one reading of it.
struct Footprint {
  double width = 0;                   ///< Metres of the map, west to east. Infinite if left open.
  double height = 0;                  ///< Metres of the map, south to north.
  std::optional<GeoBox> bounds = {};  ///< None where the CRS cannot be placed on the globe.
  /// Its corners as they were written, if only a `CrsResolver` could know the region's CRS. They
  /// are infinite if it is unclear which CRS they are in.
  std::optional<Box> box = {};
};

/// The part of the world that a request asks for. `locate` makes one from a box.
struct Region {
  /// Each plausible reading, of which the dearest is charged. With none it is the whole layer.
  std::vector<Footprint> footprints = {};
  std::optional<GeoBox> bounds = {};  ///< The likeliest reading, for people to see.
  std::string crs = {};               ///< As `EPSG:3857`. Empty if no code names it.
};

enum class AxisOrder : std::uint8_t {
  east_north,  ///< x is the easting or longitude, as in GIS software.
  authority,   ///< As the CRS is defined: latitude first in EPSG:4326.
};

namespace detail {

inline constexpr Box kAnywhere = {-HUGE_VAL, -HUGE_VAL, HUGE_VAL, HUGE_VAL};

/// Of a code from `crs_code`.
inline std::optional<CrsFacts> facts_of(std::string_view code, const CrsResolver* resolver) {
  if (code == kWebMercator) return CrsFacts{};
  if (code == kLatLon || code == kLonLat) return CrsFacts{kMetresPerDegree, true, code == kLatLon};
  if (code.empty() || resolver == nullptr) return std::nullopt;
  return resolver->describe(code);
}

inline Box transposed(const Box& box) { return {box.min_y, box.min_x, box.max_y, box.max_x}; }

inline Box sorted(const Box& box) {
  return {std::min(box.min_x, box.max_x), std::min(box.min_y, box.max_y),
          std::max(box.min_x, box.max_x), std::max(box.min_y, box.max_y)};
}

inline Footprint plane_footprint(const Box& box, double metres_per_unit) {
  return {std::abs(box.max_x - box.min_x) * metres_per_unit,
          std::abs(box.max_y - box.min_y) * metres_per_unit};
}

inline Footprint degree_footprint(const Box& box) {
  const auto [south, north] = std::minmax(box.min_y, box.max_y);
  return {longitude_span(box.min_x, box.max_x) * kMetresPerDegree,
          (north - south) * kMetresPerDegree, wrapped({box.min_x, south, box.max_x, north})};
}

inline Footprint mercator_footprint(const Box& box) {
  const auto latitude = [](double y) {
    // The arc tangent of the hyperbolic sine, in a form that takes half as long.
    return std::copysign(
        90 - 2 * std::atan(std::exp(-std::abs(y) / kEquatorRadius)) / kRadiansPerDegree, y);
  };
  Footprint footprint = degree_footprint({box.min_x / kMetresPerDegree, latitude(box.min_y),
                                          box.max_x / kMetresPerDegree, latitude(box.max_y)});
  footprint.height = std::abs(box.max_y - box.min_y);
  return footprint;
}

inline Footprint resolved_footprint(const Box& box, std::string_view code, const CrsFacts& facts,
                                    const CrsResolver& resolver) {
  Footprint footprint = plane_footprint(box, facts.metres_per_unit);
  Box ordered = sorted(box);
  if (facts.geographic && box.min_x > box.max_x) {
    const double degrees_per_unit = facts.metres_per_unit / kMetresPerDegree;
    const double span = longitude_span(box.min_x * degrees_per_unit, box.max_x * degrees_per_unit);
    footprint.width = span * kMetresPerDegree;
    ordered.min_x = box.min_x;
    ordered.max_x = box.min_x + span / degrees_per_unit;
  }
  if (const std::optional<GeoBox> bounds = resolver.to_wgs84(code, ordered)) {
    footprint.bounds = wrapped(*bounds);
  }
  return footprint;
}

/// Whether `box`, read as degrees, reaches the globe. It may be far larger than the globe.
inline bool could_be_degrees(const Box& box) {
  const Box ordered = sorted(box);
  return ordered.min_x <= 360 && ordered.max_x >= -360 && ordered.min_y <= 90 &&
         ordered.max_y >= -90;
}

inline bool looks_like_degrees(const Box& box) {
  const auto within = [](double value) { return std::isinf(value) || std::abs(value) <= 360; };
  return could_be_degrees(box) && within(box.min_x) && within(box.min_y) && within(box.max_x) &&
         within(box.max_y);
}

inline void add_guesses(const Box& box, std::vector<Footprint>& footprints) {
  footprints.push_back(plane_footprint(box, 1));
  if (could_be_degrees(box)) footprints.push_back(degree_footprint(box));
}

}  // namespace detail

/// Places `box` on the globe. `crs` is a code, or an OGC URN or URI; empty if only the server knows
/// it. A CRS that neither the library nor `resolver` knows is read as metres and, where the numbers
/// allow, as degrees. One that has no code could have any unit, and a box with a NaN could be
/// anywhere: both give the whole layer. In degrees and in Web Mercator, west above east crosses the
/// antimeridian. Thread-safe; allocates, and takes as long as `resolver` does.
inline Region locate(const Box& box, std::string_view crs, const CrsResolver* resolver = nullptr,
                     AxisOrder order = AxisOrder::east_north) {
  Region region;
  region.crs = detail::crs_code(crs);
  if (region.crs.empty() && !crs.empty()) return region;
  if (std::isnan(box.max_x - box.min_x) || std::isnan(box.max_y - box.min_y)) return region;

  const Box if_north_first = order == AxisOrder::authority ? detail::transposed(box) : box;
  if (const std::optional<CrsFacts> facts = detail::facts_of(region.crs, resolver)) {
    const Box& east_north = facts->north_first ? if_north_first : box;
    if (region.crs == detail::kWebMercator) {
      region.footprints = {detail::mercator_footprint(east_north)};
    } else if (region.crs == detail::kLatLon || region.crs == detail::kLonLat) {
      region.footprints = {detail::degree_footprint(east_north)};
    } else {
      region.footprints = {detail::resolved_footprint(east_north, region.crs, *facts, *resolver)};
      region.footprints.front().box = east_north;
    }
    region.bounds = region.footprints.front().bounds;
    return region;
  }

  region.footprints.reserve(order == AxisOrder::authority ? 4 : 2);
  detail::add_guesses(box, region.footprints);
  if (order == AxisOrder::authority) detail::add_guesses(if_north_first, region.footprints);
  for (Footprint& guess : region.footprints) guess.box = crs.empty() ? detail::kAnywhere : box;
  if (crs.empty() && detail::looks_like_degrees(if_north_first)) {
    region.bounds = detail::degree_footprint(if_north_first).bounds;
  }
  return region;
}

}  // namespace tilegate
