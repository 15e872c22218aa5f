#pragma once

// When a host that passes on a backend's response settles the request.

#include "tilegate/decision.hpp"
#include "tilegate/detail/stages/settle.hpp"

namespace tilegate::host {

/// Whether to settle as soon as the response's head is known, so that the headers show the refund.
/// A request is settled only once, so a map that may yet break off is left until its end.
inline bool settles_at_head(const Decision& decision, const Result& result) {
  if (result.cache_hit || result.failed || result.status >= 500) return true;
  const bool carries_map = result.status < 300 && result.status != 204;
  const detail::DecisionState& state = decision.internals().state;
  return !carries_map && state.needs_store &&
         !(detail::settled_price(state, result) == decision.price());
}

}  // namespace tilegate::host
