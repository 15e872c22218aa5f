#pragma once

#include <string_view>

#include "tilegate/cost/map_request.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate {

/// A price, or the reason why there is none.
struct Estimate {
  Price price;
  /// If not empty, the request is refused as `too_expensive`, and the client is told this sentence.
  /// It must live as long as the model.
  std::string_view refusal = {};
};

/// Prices a request from the request alone.
class CostModel {
 public:
  virtual ~CostModel() = default;

  /// Called from any thread: once a decision, and with made-up requests to check a policy and to
  /// publish its prices. Must be deterministic and must not block. The gate takes a negative price
  /// as 0.
  virtual Estimate estimate(const MapRequest& request) const noexcept = 0;
};

}  // namespace tilegate
