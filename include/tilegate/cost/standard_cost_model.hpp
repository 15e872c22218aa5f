#pragma once

#include <array>

#include "tilegate/cost/cost_model.hpp"
#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/canonical_text.hpp"
#include "tilegate/cost/detail/layer_table.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/cost/detail/problems.hpp"

namespace tilegate {

/// Prices by the policy's `cost` block, with the formulas of docs/pricing.md. Immutable, and an
/// estimate allocates nothing. `max_cost` and `cache_hit` are left to the gate.
class StandardCostModel final : public CostModel {
 public:
  /// Any settings are safe, but prices mean something only if `Policy::build` would take them.
  explicit StandardCostModel(const CostSettings& settings = {})
      : settings_(detail::with_defaults(settings)), layers_(settings_) {
    for (int zoom = 0; zoom <= kMaxZoom; ++zoom) {
      plain_tiles_[detail::zoom_index(zoom)] = calculate(Tile{zoom}).price;
    }
  }

  Estimate estimate(const MapRequest& request) const noexcept override {
    if (is_plain_tile(request)) return {plain_tiles_[detail::zoom_index(request.tile.z)]};
    return calculate(request);
  }

  /// The settings as they take effect, with every default filled in.
  const CostSettings& settings() const { return settings_; }

 private:
  bool is_plain_tile(const MapRequest& request) const {
    // Where no layer is listed, one layer costs the same under any name.
    const bool is_one_plain_layer =
        request.layers.empty() || (request.layers.size() == 1 && settings_.layers.empty());
    return request.kind == RequestKind::tile && is_one_plain_layer && !request.every_layer &&
           request.tile.scale == 1 && request.tile.resolution == 0 && request.parts.empty();
  }

  static detail::Amount constant(Units units) {
    return {static_cast<double>(units), static_cast<double>(units)};
  }

  // Out of line, so that a plain tile does not pay for its stack frame.
  [[gnu::noinline]] Estimate calculate(const MapRequest& request) const {
    detail::EstimateState state;
    const Price price = detail::rounded_up(amount(request, state));
    return {state.refusal.empty() ? price : Price{}, state.refusal};
  }

  detail::Amount amount(const MapRequest& request, detail::EstimateState& state) const {
    if (!request.parts.empty()) {
      detail::Amount total;
      for (const MapRequest& part : request.parts) total += amount(part, state);
      return total;
    }
    switch (request.kind) {
      case RequestKind::metadata:
        return constant(*settings_.metadata);
      case RequestKind::write:
        return constant(*settings_.write);
      case RequestKind::other:
        return constant(request.unknown ? *settings_.unknown : *settings_.other);
      default:
        return layers_.cost(request, state);
    }
  }

  CostSettings settings_;
  detail::LayerTable layers_;
  std::array<Price, detail::kZoomCount> plain_tiles_;
};

}  // namespace tilegate
