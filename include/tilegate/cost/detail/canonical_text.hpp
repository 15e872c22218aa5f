#pragma once

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/crs_code.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/cost/detail/weight_table.hpp"

namespace tilegate::detail {

template <typename... Numbers>
std::string numbers_text(const std::optional<Numbers>&... numbers) {
  std::string text;
  ((text += numbers ? fmt::format("{} ", *numbers) : "- "), ...);
  return text;
}

inline std::string tariff_text(const Tariff& tariff) {
  std::string text;
  const WeightTable weights(tariff);
  for (int zoom = 0; zoom <= kMaxZoom; ++zoom) {
    text += fmt::format("{}/{} ", weights.at_zoom(zoom).bucket, weights.at_zoom(zoom).quota);
  }
  return text + numbers_text(tariff.features_per_unit, tariff.features_per_km2, tariff.max_features,
                             tariff.default_limit, tariff.join_factor);
}

/// What a block has beyond its `tariff_text`. `inherited` is the grid that it would have anyway.
inline std::string location_text(const std::optional<double>& fixed, const Tariff& tariff,
                                 const LocationWeights* inherited) {
  std::string text = fixed.value_or(0) != 0 ? fmt::format(" fixed {} ", *fixed) : "";
  const LocationWeights* const grid = tariff.by_location.get();
  if (grid == inherited) return text;
  const auto [west, south, east, north] = grid->extent;
  text += fmt::format(" in {} {} {} {} {} {}", crs_code(grid->crs), west, south, east, north,
                      grid->outside);
  for (const std::vector<double>& row : grid->weights) {
    for (const double weight : row) text += fmt::format(" {}", weight);
    text += ';';
  }
  return text;
}

/// With its length, so that no name can pass for other text.
inline std::string layer_name_text(std::string name) {
  absl::AsciiStrToLower(&name);
  return fmt::format("{}:{} ", name.size(), name);
}

inline std::string sorted_text(std::vector<std::string> pieces) {
  std::sort(pieces.begin(), pieces.end());
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  return text;
}

inline std::string layer_text(const LayerCost& layer, const LayerCosts& layers) {
  const std::string text = numbers_text(layer.factor, layer.native_resolution);
  if (layer.members) {
    std::vector<std::string> members;
    members.reserve(layer.members->size());
    for (const std::string& member : *layer.members) {
      members.push_back(layer_name_text(find_member(layers, member)->first));
    }
    return text + "members " + sorted_text(std::move(members));
  }
  if (!layer.extent) return text + tariff_text(layer);
  const GeoBox& box = *layer.extent;
  return fmt::format("{}{}extent {} {} {} {}", text, tariff_text(layer), box.west, box.south,
                     box.east, box.north);
}

/// The settings with every default filled in, as text that is equal where they mean the same.
inline std::string canonical_text(const CostSettings& settings) {
  const CostSettings full = with_defaults(settings);
  std::vector<std::string> layers;
  layers.reserve(full.layers.size());
  for (const auto& [name, layer] : full.layers) {
    layers.push_back(fmt::format(
        "\n{}{}{}", layer_name_text(name), layer_text(layer, full.layers),
        layer.members ? "" : location_text(layer.fixed, layer, full.by_location.get())));
  }
  for (const auto& [status, most] : full.by_status) {
    layers.push_back(fmt::format("\nstatus {} {}", status, most));
  }
  return tariff_text(full) +
         numbers_text(full.metadata, full.other, full.write, full.unknown, full.max_cost,
                      full.cache_hit) +
         (full.refuse_unknown ? "refuse " : "") + location_text(full.fixed, full, nullptr) +
         sorted_text(std::move(layers));
}

}  // namespace tilegate::detail
