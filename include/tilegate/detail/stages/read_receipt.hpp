#pragma once

// The fourth stage: what the store's answer means for the request.

#include <cstddef>

#include "tilegate/detail/decision_state.hpp"

namespace tilegate::detail {

/// Blames the first claim that is short, and within it a quota before the bucket.
[[gnu::noinline]] inline void explain_refusal(DecisionState& state) {
  const Price price = state.charge.price;
  Scope scope = Scope::consumer;
  for (std::size_t i = 0; i < state.receipt.states.size(); ++i) {
    const Allowance& allowance = state.charge.claims[i].allowance();
    if (fits(allowance, state.receipt.states[i], price, state.charge.max_wait)) continue;
    scope = state.terms[i].scope;
    if (fits(allowance, state.receipt.states[i], {0, price.quota})) break;
    state.refuse_if_enforced(Outcome::quota_exhausted, "Too little is left of this period's quota.",
                             scope);
    return;
  }
  state.refuse_if_enforced(Outcome::rate_limited, "Requests come faster than the limit allows.",
                           scope);
}

inline void read_receipt(DecisionState& state) {
  Receipt& receipt = state.receipt;
  if (receipt.status == ChargeStatus::charged) return;
  if (receipt.status == ChargeStatus::refused) {
    if (!state.unenforced) explain_refusal(state);
    return;
  }
  receipt.degraded = true;
  receipt.states.clear();
  if (state.charge.on_failure != FailMode::closed) return;
  state.unenforced.reset();
  state.refuse(Outcome::store_unavailable, "The limits cannot be checked at the moment.");
}

}  // namespace tilegate::detail
