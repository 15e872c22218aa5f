#pragma once

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/layer_groups.hpp"
#include "tilegate/cost/detail/location_table.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/cost/zoom.hpp"

namespace tilegate::detail {

/// What is wrong with merged settings, and how to mend it.
struct CostProblem {
  std::string cause;
  std::string remedy;
};

/// Checks the keys of one block: the `cost` itself, or a layer's.
class CostChecker {
 public:
  /// `place` follows a key in messages, as in " of layer 'roads'".
  CostChecker(std::vector<CostProblem>& problems, std::string place)
      : problems_(problems), place_(std::move(place)) {}

  template <typename Number>
  void amount(std::string_view key, const std::optional<Number>& value) {
    if (value && !is_amount(static_cast<double>(*value))) {
      report(key, fmt::format("is {}", *value), "give a number from 0 to 10^15");
    }
  }

  template <typename Number>
  void positive(std::string_view key, const std::optional<Number>& value) {
    if (value && !(*value > 0 && is_amount(static_cast<double>(*value)))) {
      report(key, fmt::format("is {}", *value), "give a number above 0, up to 10^15");
    }
  }

  void tariff(const Tariff& given) {
    if (given.zoom_weights) weights("zoom_weights", *given.zoom_weights);
    if (given.bucket_weights) weights("bucket_weights", *given.bucket_weights);
    positive("features_per_unit", given.features_per_unit);
    amount("features_per_km2", given.features_per_km2);
    positive("max_features", given.max_features);
    positive("default_limit", given.default_limit);
    amount("join_factor", given.join_factor);
    if (given.by_location) location(*given.by_location);
  }

  void layer(const LayerCost& given) {
    tariff(given);
    amount("factor", given.factor);
    amount("fixed", given.fixed);
    positive("native_resolution", given.native_resolution);
    if (given.extent) extent(*given.extent);
    if (given.members) group(given);
  }

 private:
  static bool is_amount(double value) {
    return value >= 0 && value <= static_cast<double>(kMaxUnits);
  }

  void weights(std::string_view key, const ZoomWeights& table) {
    if (table.empty()) report(key, "is empty", "give area, depth, flat or weights by zoom");
    for (const auto& [zoom, weight] : table) {
      if (zoom < 0 || zoom > kMaxZoom) {
        report(key, fmt::format("lists zoom {}", zoom), "zooms go from 0 to 30");
      }
      if (!is_amount(weight)) {
        report(key, fmt::format("has {} at zoom {}", weight, zoom),
               "give a weight from 0 to 10^15");
      }
    }
  }

  void extent(const GeoBox& box) {
    if (std::abs(box.west) <= 180 && std::abs(box.east) <= 180 && box.west != box.east &&
        box.south >= -90 && box.south < box.north && box.north <= 90) {
      return;
    }
    report("extent", fmt::format("is [{}, {}, {}, {}]", box.west, box.south, box.east, box.north),
           "give [west, south, east, north] in degrees, with south below north");
  }

  void location(const LocationWeights& grid) {
    constexpr std::string_view kKey = "by_location";
    const std::string crs = crs_code(grid.crs);
    if (crs.empty()) report(kKey, "has a `crs` that is no code", "give one like EPSG:4326");
    const auto [west, south, east, north] = grid.extent;
    const bool is_on_globe = west >= -180 && east <= 180 && south >= -90 && north <= 90;
    if (!std::isnormal(east - west) || !std::isnormal(north - south) || west > east ||
        south > north || (!is_on_globe && is_one_of(crs, {kLatLon, kLonLat}))) {
      report(kKey, fmt::format("has the extent [{}, {}, {}, {}]", west, south, east, north),
             "give [west, south, east, north] in the units of its `crs`, with west below east");
    }
    const std::size_t columns = grid.weights.empty() ? 0 : grid.weights[0].size();
    if (columns == 0 || std::max(columns, grid.weights.size()) > kMaxLocationSide) {
      return report(kKey, fmt::format("has {} x {} weights", columns, grid.weights.size()),
                    fmt::format("give from 1 to {} rows and columns", kMaxLocationSide));
    }
    for (std::size_t i = 0; i < grid.weights.size(); ++i) {
      const std::vector<double>& row = grid.weights[i];
      if (row.size() == columns && std::all_of(row.begin(), row.end(), is_amount)) continue;
      return report(kKey, fmt::format("has wrong weights in row {}", i + 1),
                    fmt::format("give each row {} numbers from 0 to 10^15", columns));
    }
    amount("outside", std::optional(grid.outside));
  }

  void group(const LayerCost& given) {
    if (given.members->empty()) report("members", "is empty", "list the group's layers");
    if (is_plain_layer(given)) {
      report("members", "stands beside settings that a group cannot have",
             "a group costs its members, so keep only 'factor' and move the rest to them");
    }
  }

  void report(std::string_view key, std::string_view fault, std::string remedy) {
    problems_.push_back({fmt::format("'{}'{} {}", key, place_, fault), std::move(remedy)});
  }

  std::vector<CostProblem>& problems_;
  std::string place_;
};

/// Everything that is wrong with `settings`.
inline std::vector<CostProblem> find_problems(const CostSettings& settings) {
  std::vector<CostProblem> problems;
  CostChecker top(problems, "");
  top.tariff(settings);
  top.amount("metadata", settings.metadata);
  top.amount("other", settings.other);
  top.amount("fixed", settings.fixed);
  top.amount("write", settings.write);
  top.amount("unknown", settings.unknown);
  top.amount("max_cost", settings.max_cost);
  top.amount("cache_hit", settings.cache_hit);
  for (const auto& [status, most] : settings.by_status) {
    top.amount("by_status", std::optional(most));
    if (status >= 100 && status < 500) continue;
    problems.push_back({fmt::format("`by_status` lists {}", status),
                        "list statuses from 100 to 499; a server's failure is never billed"});
  }

  const auto opened = open_groups(settings.layers);
  std::set<std::string_view, CaselessOrder> names;
  for (const auto& [name, layer] : settings.layers) {
    CostChecker(problems, fmt::format(" of layer '{}'", name)).layer(layer);
    if (name.empty()) problems.push_back({"a layer has no name", "name it as requests do"});
    if (const auto [first, is_new] = names.insert(name); !is_new) {
      problems.push_back(
          {fmt::format("layers '{}' and '{}' differ in letter case only", *first, name),
           "names match in any case, so keep one"});
    }
    if (opened.count(name) == 0) {
      problems.push_back({fmt::format("the members of layer group '{}' lead into a cycle", name),
                          "no group may hold itself, directly or through another"});
    }
  }
  return problems;
}

}  // namespace tilegate::detail
