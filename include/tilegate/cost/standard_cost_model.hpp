#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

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

  /// The library's own view; no part of the stable interface.
  const detail::LayerTable& layer_table() const { return layers_; }

 private:
  static constexpr std::string_view kUnknownOperation =
      "the operation is not one that this service can price";
  static constexpr std::string_view kNeedsFeatures =
      "the atlas's size is unknown: the request lists no features, and the policy has no "
      "max_features";
  static constexpr std::string_view kNeedsLimit =
      "the request's size is unknown: it sets no limit on how much it asks for";

  bool is_plain_tile(const MapRequest& request) const {
    // Where no layer is listed, one layer costs the same under any name.
    const bool is_one_plain_layer =
        request.layers.empty() || (request.layers.size() == 1 && settings_.layers.empty());
    return request.kind == RequestKind::tile && is_one_plain_layer && !request.every_layer &&
           request.tile.scale == 1 && request.tile.resolution == 0 && request.parts.empty() &&
           request.repetitions == 1 && !settings_.by_location;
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
    const detail::Amount once = amount_once(request, state);
    if (request.repetitions <= 1) return once;
    double times = request.repetitions;
    if (request.atlas && settings_.max_features) {
      times = std::min(times, static_cast<double>(*settings_.max_features));
    }
    if (!std::isfinite(times)) state.refusal = request.atlas ? kNeedsFeatures : kNeedsLimit;
    return once * times;
  }

  detail::Amount amount_once(const MapRequest& request, detail::EstimateState& state) const {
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
        if (request.unknown && settings_.refuse_unknown) state.refusal = kUnknownOperation;
        return constant(request.unknown ? *settings_.unknown : *settings_.other);
      default:
        return layers_.cost(request, state) += {fixed_, fixed_};
    }
  }

  CostSettings settings_;
  double fixed_ = settings_.fixed.value_or(0);
  detail::LayerTable layers_;
  std::array<Price, detail::kZoomCount> plain_tiles_;
};

}  // namespace tilegate
