#pragma once

// The end of the first stage: whether the consumer and its key may be used at this time, from this
// place and for this domain.

#include <string_view>

#include "tilegate/detail/decision_state.hpp"

namespace tilegate::detail {

inline constexpr std::string_view kWrongOrigin = "The API key may not be used from this origin.";
inline constexpr std::string_view kKeyExpired = "The API key has expired.";
inline constexpr std::string_view kAccessExpired = "The consumer's access has expired.";

[[gnu::noinline]] inline bool check_key(DecisionState& state, const Caller& caller) {
  const ApiKey& key = *state.key->definition;
  const auto refuse = [&](Outcome outcome, std::string_view why) {
    return state.refuse(outcome, why, Scope::key);
  };
  if (!state.key->active) return refuse(Outcome::unauthenticated, "The API key is not active.");
  if (state.key->expires <= state.charge.now.unix_seconds()) {
    return refuse(Outcome::unauthenticated, kKeyExpired);
  }
  if (!state.key->origins.holds(caller.origin)) return refuse(Outcome::disallowed, kWrongOrigin);
  if (state.key->is_for_everywhere) return true;
  if (!holds_address(key, caller.address)) {
    return refuse(Outcome::disallowed, "The API key may not be used from this address.");
  }
  return holds_domain(key, state.domain->name) ||
         refuse(Outcome::disallowed, "The API key may not be used for this service.");
}

/// Needs the time of the charge. Returns false if it has refused the caller.
inline bool check_access(DecisionState& state, const Caller& caller) {
  if (state.account_terms != nullptr &&
      state.account_terms->expires <= state.charge.now.unix_seconds()) {
    return state.refuse(Outcome::unauthenticated, kAccessExpired);
  }
  return state.key == nullptr || check_key(state, caller);
}

}  // namespace tilegate::detail
