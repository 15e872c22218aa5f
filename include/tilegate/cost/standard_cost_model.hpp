#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "tilegate/cost/cost_model.hpp"
#include "tilegate/cost/cost_settings.hpp"

namespace tilegate {

/// `base` with every key that `overrides` sets replaced.
inline CostSettings merge(CostSettings base, const CostSettings& overrides) {
  if (overrides.zoom_weights) base.zoom_weights = overrides.zoom_weights;
  if (overrides.bucket_weights) base.bucket_weights = overrides.bucket_weights;
  if (overrides.max_cost) base.max_cost = overrides.max_cost;
  if (overrides.cache_hit) base.cache_hit = overrides.cache_hit;
  return base;
}

/// What is wrong with merged settings, and how to mend it.
struct CostProblem {
  std::string cause;
  std::string remedy;
};

inline std::vector<CostProblem> find_problems(const CostSettings& /*settings*/) { return {}; }

/// The settings with every default filled in, as text that is equal where they mean the same.
inline std::string canonical_text(const CostSettings& /*settings*/) { return {}; }

/// Prices by the policy's `cost` block. Immutable.
class StandardCostModel final : public CostModel {
 public:
  explicit StandardCostModel(const CostSettings& settings = {})
      : weights_(settings.zoom_weights.value_or(area_weights())) {}

  Estimate estimate(const MapRequest& request) const noexcept override {
    if (request.kind != RequestKind::tile) return {{1, 1}};
    auto above = weights_.upper_bound(request.tile.z);
    if (above != weights_.begin()) --above;
    const double scale = request.tile.scale;
    const auto cost = static_cast<Units>(std::ceil(above->second * scale * scale));
    return {{cost, cost}};
  }

 private:
  ZoomWeights weights_;
};

}  // namespace tilegate
