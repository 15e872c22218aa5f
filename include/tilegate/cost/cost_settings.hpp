#pragma once

// The policy's `cost` block. docs/pricing.md has the formulas. What is unset keeps its default.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilegate/cost/crs.hpp"
#include "tilegate/cost/geo_box.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate {

/// A weight for each listed zoom. It holds up to the next listed one, and below the first.
using ZoomWeights = std::map<int, double>;

/// For vector data drawn on demand, where a wide tile holds more features. The default.
inline ZoomWeights area_weights() {
  return {{3, 64}, {6, 40}, {8, 28}, {10, 16}, {12, 8}, {14, 4}, {16, 2}, {18, 1}};
}

/// For cached pyramids, where deep tiles miss the cache.
inline ZoomWeights depth_weights() { return {{0, 1}, {10, 2}, {14, 4}, {16, 8}, {18, 16}}; }

/// For rasters with overviews, and for counting requests.
inline ZoomWeights flat_weights() { return {{0, 1}}; }

/// A grid of weights over the map, so that a city costs more than an ocean.
struct LocationWeights {
  std::string crs = "EPSG:4326";
  Box extent = {};  ///< In the units of `crs`, with the easting or longitude as x.
  std::vector<std::vector<double>> weights = {};  ///< Rows from north to south.
  double outside = 1;                             ///< The weight beyond `extent`.
};

/// The settings that a layer may give for itself.
struct Tariff {
  std::optional<ZoomWeights> zoom_weights = {};
  std::optional<ZoomWeights> bucket_weights = {};
  std::optional<double> features_per_unit = {};
  std::optional<double> features_per_km2 = {};
  std::optional<Units> max_features = {};
  std::optional<Units> default_limit = {};
  std::optional<double> join_factor = {};
  std::shared_ptr<const LocationWeights> by_location = {};
};

struct LayerCost : Tariff {
  std::optional<double> factor = {};
  std::optional<GeoBox> extent = {};
  std::optional<double> native_resolution = {};          ///< Metres a pixel.
  std::optional<std::vector<std::string>> members = {};  ///< A group costs its members.
  std::optional<double> fixed = {};  ///< Added to the layer's cost, however little it draws.
};

struct CostSettings : Tariff {
  std::optional<Units> metadata = {};
  std::optional<Units> other = {};
  std::optional<Units> write = {};
  std::optional<Units> unknown = {};
  std::optional<Units> max_cost = {};   ///< Above it a request is `too_expensive`.
  std::optional<Units> cache_hit = {};  ///< The most that a cache hit costs once settled.
  std::map<std::string, LayerCost> layers = {};
  /// `unknown: refuse`: an operation that nobody recognised is `too_expensive`.
  bool refuse_unknown = false;
  std::optional<double> fixed = {};  ///< Added once to the cost of a request's layers.
  /// The most that quotas and the bill are charged for a response with each HTTP status.
  std::map<int, Units> by_status = {};
};

}  // namespace tilegate
