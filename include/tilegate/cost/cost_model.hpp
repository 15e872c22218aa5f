#pragma once

#include <string_view>

#include "tilegate/cost/map_request.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate {

/// A price, or the reason why there is none.
struct Estimate {
  Price price;
  /// If not empty, the request cannot be priced and is refused as `too_expensive`. The text says
  /// which fact is missing, and lives as long as the model.
  std::string_view missing_fact = {};
};

/// Prices a request from the request alone.
class CostModel {
 public:
  virtual ~CostModel() = default;

  /// Called once a decision, from any thread. Must be deterministic and must not block. The gate
  /// takes a negative price as 0.
  virtual Estimate estimate(const MapRequest& request) const noexcept = 0;
};

}  // namespace tilegate
