#pragma once

// Which of a policy's settings for waiting apply to a request.

#include "tilegate/detail/decision_state.hpp"

namespace tilegate::pool {

/// A request on a free channel is not identified, and so is anonymous too.
inline bool is_anonymous(const detail::DecisionState& state) {
  return state.charge.claims.empty() || state.charge.claims[0].owner.kind != OwnerKind::consumer;
}

inline const Queueing& queueing_of(const detail::DecisionState& state) {
  static const Queueing kNone;
  if (is_anonymous(state)) return state.policy->compiled().anonymous_queueing;
  const Tier* const tier = state.plan != nullptr ? state.plan->tier() : nullptr;
  return tier != nullptr ? tier->queueing : kNone;
}

/// The longest wait for a bucket that the policy allows.
inline Micros max_wait_of(const detail::DecisionState& state) {
  return queueing_of(state).max_wait.value_or(state.domain->max_wait);
}

}  // namespace tilegate::pool
