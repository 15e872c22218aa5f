#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tilegate/inline_text.hpp"
#include "tilegate/limits/key.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::detail {

struct LayerShare {
  std::string name;
  bool listed = false;  ///< The name comes from the policy, and not from the client.
  double weight = 0;    ///< Its part of the price, in proportion to the other weights.
};

/// How a request's price is divided among its layers. Only the usage history fills it in, and
/// needs it again for a refund, when the request is gone.
struct PriceSplit {
  static constexpr std::size_t kShortName = 38;

  PriceSplit() {}  // `= default` would let `PriceSplit{}` zero the unused room.

  /// Null if the request has at most one layer, with a short name. That saves an allocation.
  std::shared_ptr<const std::vector<LayerShare>> all;
  InlineText<kShortName> only;
  bool only_is_listed = true;
  Key row;  ///< What the history knows the row of `only` by; 0 if it was not worked out.
  mutable Units recorded = 0;  ///< What the history holds of the price.
};

}  // namespace tilegate::detail
