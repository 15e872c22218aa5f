#pragma once

// Laying cost settings over one another, and over the defaults.

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/layer_groups.hpp"

namespace tilegate::detail {

template <typename T>
void replace_if_set(std::optional<T>& value, const std::optional<T>& replacement) {
  if (replacement) value = replacement;
}

inline void merge_tariff(Tariff& base, const Tariff& overrides) {
  replace_if_set(base.zoom_weights, overrides.zoom_weights);
  replace_if_set(base.bucket_weights, overrides.bucket_weights);
  replace_if_set(base.features_per_unit, overrides.features_per_unit);
  replace_if_set(base.features_per_km2, overrides.features_per_km2);
  replace_if_set(base.max_features, overrides.max_features);
  replace_if_set(base.default_limit, overrides.default_limit);
  replace_if_set(base.join_factor, overrides.join_factor);
  if (overrides.by_location) base.by_location = overrides.by_location;
}

inline void merge_layer(LayerCost& base, const LayerCost& overrides) {
  merge_tariff(base, overrides);
  replace_if_set(base.factor, overrides.factor);
  replace_if_set(base.extent, overrides.extent);
  replace_if_set(base.native_resolution, overrides.native_resolution);
  replace_if_set(base.members, overrides.members);
  replace_if_set(base.fixed, overrides.fixed);
}

/// Whether an entry has a key that a group cannot have.
inline bool is_plain_layer(const LayerCost& entry) {
  return entry.zoom_weights || entry.bucket_weights || entry.features_per_unit ||
         entry.features_per_km2 || entry.max_features || entry.default_limit || entry.join_factor ||
         entry.by_location || entry.extent || entry.native_resolution || entry.fixed;
}

inline CostSettings default_cost_settings() {
  CostSettings defaults;
  defaults.zoom_weights = area_weights();
  defaults.features_per_unit = 100;
  defaults.features_per_km2 = 100;
  defaults.default_limit = 10;
  defaults.join_factor = 4;
  defaults.metadata = 1;
  defaults.other = 1;
  defaults.write = 10;
  defaults.unknown = 64;
  return defaults;
}

/// Gives an entry to each member of a group that has none: that of `*`, or an empty one.
inline void list_members(LayerCosts& layers) {
  const LayerCosts written = layers;
  const auto unlisted = written.find(std::string(kUnlistedLayers));
  const bool has_model = unlisted != written.end() && !unlisted->second.members;
  for (const auto& entry : written) {
    if (!entry.second.members) continue;
    for (const std::string& member : *entry.second.members) {
      if (find_member(layers, member) != layers.end()) continue;
      layers.emplace(member, has_model ? unlisted->second : LayerCost{});
    }
  }
}

/// `base` with every key that `overrides` sets replaced, within each layer too.
inline CostSettings merge(CostSettings base, const CostSettings& overrides) {
  merge_tariff(base, overrides);
  replace_if_set(base.metadata, overrides.metadata);
  replace_if_set(base.other, overrides.other);
  replace_if_set(base.write, overrides.write);
  replace_if_set(base.unknown, overrides.unknown);
  base.refuse_unknown = overrides.refuse_unknown || (base.refuse_unknown && !overrides.unknown);
  replace_if_set(base.fixed, overrides.fixed);
  replace_if_set(base.max_cost, overrides.max_cost);
  replace_if_set(base.cache_hit, overrides.cache_hit);
  for (const auto& [status, most] : overrides.by_status) base.by_status[status] = most;

  std::map<std::string, std::string, CaselessOrder> spellings;
  for (const auto& entry : base.layers) spellings.emplace(entry.first, entry.first);
  for (const auto& [name, layer] : overrides.layers) {
    const auto known = spellings.find(name);
    merge_layer(base.layers[known != spellings.end() ? known->second : name], layer);
  }
  return base;
}

/// The settings as they take effect. Every key that has a default is set, `bucket_weights` too, at
/// the top and in each layer; a group has only `members` and `factor`; every member has an entry.
/// The result is for reading: merge first.
inline CostSettings with_defaults(const CostSettings& settings) {
  CostSettings full = merge(default_cost_settings(), settings);
  list_members(full.layers);
  for (auto& entry : full.layers) {
    LayerCost& layer = entry.second;
    LayerCost filled;
    filled.factor = layer.factor.value_or(1);
    if (layer.members) {
      filled.members = layer.members;
    } else {
      merge_tariff(filled, full);
      merge_layer(filled, layer);
      if (!filled.bucket_weights) filled.bucket_weights = filled.zoom_weights;
    }
    layer = std::move(filled);
  }
  if (!full.bucket_weights) full.bucket_weights = full.zoom_weights;
  return full;
}

}  // namespace tilegate::detail
