#pragma once

// The second stage: which limits govern the request. Each becomes a claim of the charge, and the
// later stages treat all claims alike. So a new kind of limit is added here alone.

#include <cstddef>
#include <optional>

#include "tilegate/detail/stages/identify.hpp"

namespace tilegate::detail {

/// What a plan, which may be null, grants the caller at the time of the decision.
inline const Grant& find_grant(const DecisionState& state, const Plan* plan, const Caller& caller) {
  const CompiledPolicy& policy = state.policy->compiled();
  if (plan == nullptr) return policy.unlimited;
  const Grant* const found = plan->find(caller.address, state.domain->name, policy.calendar,
                                        state.charge.now.unix_seconds());
  return found != nullptr ? *found : policy.unmatched;
}

/// Gives the last claim its limits. Returns false, and refuses, if the grant forbids the request.
inline bool apply_grant(DecisionState& state, const Grant& grant) {
  const CompiledPolicy& policy = state.policy->compiled();
  const std::size_t last = state.terms.size() - 1;
  if (grant.disallowed) {
    return state.refuse(Outcome::disallowed,
                        &grant == &policy.unmatched
                            ? "No rule admits this address to this service."
                            : "A rule forbids requests from this address at this time.",
                        state.terms[last].scope);
  }
  Claim& claim = state.charge.claims[last];
  claim.counters = &grant.counters;
  state.terms[last].dearest = &grant.dearest;
  for (const Quota& quota : claim.allowance().quotas) {
    claim.period_ends.push_back(
        policy.calendar.period(quota.unit, state.charge.now.unix_seconds()).end);
  }
  return true;
}

/// Returns false if a rule has refused the caller.
inline bool find_limits(DecisionState& state, const Caller& caller) {
  Charge& charge = state.charge;
  charge.domain = state.domain->name;
  charge.domain_key = state.domain->key;
  state.grant = &find_grant(state, state.plan, caller);
  if (!apply_grant(state, *state.grant)) return false;
  if (charge.claims[0].owner.kind == OwnerKind::consumer) {
    charge.meter = std::optional(state.policy->calendar().month(charge.now.unix_seconds()));
  }

  if (state.channel == nullptr || state.channel->plan == nullptr) return true;
  const Grant& shared = find_grant(state, state.channel->plan, caller);
  if (!shared.disallowed && shared.counters.allowance.unlimited()) return true;
  add_claim(state, Scope::channel, OwnerKind::channel, state.channel->key,
            state.channel->definition->name);
  return apply_grant(state, shared);
}

/// Whether the charge has any counter: a limit, or a consumer's meter.
inline bool has_counters(const Charge& charge) {
  return charge.meter || charge.claims.size() > 1 || !charge.claims[0].allowance().unlimited();
}

}  // namespace tilegate::detail
