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
  const Grant* const found =
      plan->find(caller, state.domain->name, policy.calendar, state.charge.now.unix_seconds());
  return found != nullptr ? *found : policy.unmatched;
}

/// Gives a claim its limits. Returns false, and refuses, if the grant forbids the request.
inline bool apply_grant(DecisionState& state, std::size_t index, const Grant& grant) {
  const CompiledPolicy& policy = state.policy->compiled();
  if (grant.disallowed) {
    return state.refuse(Outcome::disallowed,
                        &grant == &policy.unmatched
                            ? "No rule admits this address to this service."
                            : "A rule forbids requests from this address at this time.",
                        state.terms[index].scope);
  }
  const UnixSeconds now = state.charge.now.unix_seconds();
  const int billing_day = state.billing_day(state.terms[index].scope);
  Claim& claim = state.charge.claims[index];
  claim.counters = &grant.counters;
  state.terms[index].dearest = &grant.dearest;
  for (const Quota& quota : grant.counters.allowance.quotas) {
    claim.period_ends.push_back(policy.calendar.period(quota.unit, now, billing_day).end);
  }
  return true;
}

/// Adds a claim unless the grant allows everything. Returns false if it forbids the request.
inline bool stack_grant(DecisionState& state, const Grant& grant, Scope scope, OwnerKind kind,
                        Key key, std::string_view id = {}) {
  if (!grant.disallowed && grant.counters.allowance.unlimited()) return true;
  add_claim(state, scope, kind, key, id);
  return apply_grant(state, state.terms.size() - 1, grant);
}

/// A key's counters belong to its consumer, so that a store can charge both in one step.
[[gnu::noinline]] inline bool stack_key_limits(DecisionState& state, const Caller& caller) {
  const ResolvedKey& key = *state.key;
  if (key.plan != nullptr &&
      !stack_grant(state, find_grant(state, key.plan, caller), Scope::key, OwnerKind::consumer,
                   state.charge.claims[0].owner.key, state.account->id())) {
    return false;
  }
  return !key.per_visitor ||
         stack_grant(state, *key.per_visitor, Scope::visitor, OwnerKind::anonymous, state.visitor);
}

[[gnu::noinline]] inline void stack_anonymous_limits(DecisionState& state, const Caller& caller) {
  const CompiledPolicy& policy = state.policy->compiled();
  if (policy.per_network) {
    stack_grant(state, *policy.per_network, Scope::network, OwnerKind::anonymous,
                prefix_key(KeyKind::network, caller.address, 24, 48));
  }
  if (policy.together) {
    static const Key kEveryone = Owner::overflow().key;
    stack_grant(state, *policy.together, Scope::together, OwnerKind::overflow, kEveryone);
  }
}

/// Returns false if a rule has refused the caller.
inline bool find_limits(DecisionState& state, const Caller& caller) {
  Charge& charge = state.charge;
  const CompiledPolicy& policy = state.policy->compiled();
  const UnixSeconds now = charge.now.unix_seconds();
  charge.domain = state.domain->name;
  charge.domain_key = state.domain->key;
  state.grant = &find_grant(state, state.plan, caller);
  if (state.account_terms != nullptr) {
    const Grant* raised =
        state.account_terms->find_raised(state.grant->counters, charge.domain, now);
    if (raised != nullptr) state.grant = raised;
  }
  if (!apply_grant(state, 0, *state.grant)) return false;
  if (charge.claims[0].owner.kind == OwnerKind::consumer) {
    charge.meter = std::optional(policy.calendar.billing_month(now, state.billing_day()));
    if (state.key != nullptr && !stack_key_limits(state, caller)) return false;
  } else if (policy.per_network || policy.together) {
    stack_anonymous_limits(state, caller);
  }

  return state.channel == nullptr || state.channel->plan == nullptr ||
         stack_grant(state, find_grant(state, state.channel->plan, caller), Scope::channel,
                     OwnerKind::channel, state.channel->key, state.channel->definition->name);
}

/// Whether the charge has any counter: a limit, or a consumer's meter.
inline bool has_counters(const Charge& charge) {
  return charge.meter || charge.claims.size() > 1 || !charge.claims[0].allowance().unlimited();
}

}  // namespace tilegate::detail
