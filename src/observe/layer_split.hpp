#pragma once

// Which layers a request's units are recorded for.

#include <algorithm>
#include <cmath>
#include <string_view>

#include "tilegate/detail/decision_state.hpp"

namespace tilegate::detail {

/// Sets `state.layers` for a request whose domain is known. May throw if memory runs out.
void split_by_layer(DecisionState& state, const MapRequest& request);

/// Calls `visit(name, listed, units)` for each layer, with its part of what changes when the price
/// goes from `before` to `after`. The parts add up to that change exactly.
template <typename Visit>
void for_each_share(const PriceSplit& layers, Units before, Units after, Visit visit) {
  if (!layers.all) return visit(layers.only.view(), layers.only_is_listed, after - before);
  double total = 0;
  for (const LayerShare& layer : *layers.all) total += layer.weight;
  // Rounding the running sum, and not each part, loses no unit.
  double weight_so_far = 0;
  Units given = 0;
  for (const LayerShare& layer : *layers.all) {
    weight_so_far += layer.weight;
    const auto so_far = [&](Units price) -> Units {
      if (&layer == &layers.all->back()) return price;
      return std::llround(static_cast<double>(price) * (weight_so_far / total));
    };
    const Units due = so_far(after) - so_far(before);
    visit(std::string_view(layer.name), layer.listed, due - given);
    given = due;
  }
}

}  // namespace tilegate::detail
