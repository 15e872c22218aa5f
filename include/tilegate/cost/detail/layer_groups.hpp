#pragma once

// Which layers a name in the policy stands for.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/names.hpp"

namespace tilegate::detail {

/// The entry that prices layers which the policy does not list.
inline constexpr std::string_view kUnlistedLayers = "*";

using LayerCosts = std::map<std::string, LayerCost>;

/// The entry that a group's member means: the one of that name, else the first that differs by a
/// namespace prefix only.
inline LayerCosts::const_iterator find_member(const LayerCosts& layers, const std::string& name) {
  auto found = layers.find(name);
  if (found != layers.end()) return found;
  found = std::find_if(layers.begin(), layers.end(),
                       [&](const auto& layer) { return equals_ignoring_case(layer.first, name); });
  if (found != layers.end()) return found;
  return std::find_if(layers.begin(), layers.end(), [&](const auto& layer) {
    return equals_ignoring_case(without_prefix(layer.first), name) ||
           equals_ignoring_case(layer.first, without_prefix(name));
  });
}

/// Plain layers by name, each with how many times it is charged.
using LayerShares = std::map<std::string, double>;

/// What each entry comes to once groups are opened. A group that leads into a cycle is left out, as
/// is a member with no entry.
inline std::map<std::string, LayerShares> open_groups(const LayerCosts& layers) {
  std::map<std::string, LayerShares> opened;
  const auto try_to_open = [&](const std::string& name, const LayerCost& group) {
    LayerShares shares;
    for (const std::string& member : *group.members) {
      const auto entry = find_member(layers, member);
      if (entry == layers.end()) continue;
      const auto inner = opened.find(entry->first);
      if (inner == opened.end()) return false;
      for (const auto& [layer, share] : inner->second) {
        shares[layer] += share * group.factor.value_or(1);
      }
    }
    opened.emplace(name, std::move(shares));
    return true;
  };

  for (const auto& [name, layer] : layers) {
    if (!layer.members) opened[name][name] = 1;
  }
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto& [name, layer] : layers) {
      if (opened.count(name) == 0 && try_to_open(name, layer)) progress = true;
    }
  }
  return opened;
}

}  // namespace tilegate::detail
