#pragma once

// The first stage: who is asking, whose counters they use, and which plan they are on.

#include <string_view>

#include "tilegate/detail/decision_state.hpp"
#include "tilegate/detail/inquiry.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// Adds a claim on an owner's counters. `find_limits` says what those allow.
inline void add_claim(DecisionState& state, Scope scope, OwnerKind kind, Key key,
                      std::string_view id) {
  state.terms.emplace_back(scope);
  Owner& owner = state.charge.claims.emplace_back().owner;
  owner.kind = kind;
  owner.key = key;
  owner.id = id;
}

inline bool accept_caller(DecisionState& state, const Plan* plan, PlanSource source, OwnerKind kind,
                          Key key, std::string_view id) {
  state.plan = plan;
  state.source = source;
  add_claim(state, Scope::consumer, kind, key, id);
  return true;
}

inline bool identify_account(DecisionState& state, const Account& account) {
  state.account = &account;
  if (account.has_terms) state.account_terms = &state.policy->compiled().terms_of(account.id);
  const Plan* const plan = account.active ? account.plan : nullptr;
  accept_caller(state, plan, account.active ? account.source : PlanSource::none,
                OwnerKind::consumer, account.key, account.id);
  return account.active || state.refuse(Outcome::unauthenticated, "The consumer is not active.");
}

/// The same for all addresses that begin alike.
inline Key prefix_key(KeyKind kind, const std::optional<Address>& address, int ipv4_bits,
                      int ipv6_bits) {
  if (!address) return Key::of(kind, "");
  const Address::Bytes bytes = address->prefix(address->is_v4() ? ipv4_bits : ipv6_bits).bytes();
  return Key::of(kind, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

inline Key address_key(const Caller& caller, const Anonymous& anonymous) {
  return prefix_key(KeyKind::address, caller.address, anonymous.ipv4_prefix, anonymous.ipv6_prefix);
}

[[gnu::noinline]] inline Key anonymous_key(const Caller& caller, const Anonymous& anonymous) {
  return caller.session.empty() ? address_key(caller, anonymous)
                                : Key::of(KeyKind::session, caller.session);
}

/// Each key's visitors are owners apart, or one address would crowd a single place in a store.
[[gnu::noinline]] inline Key visitor_key(const ResolvedKey& key, const Caller& caller,
                                         const Policy& policy) {
  return address_key(caller, policy.definition().anonymous) + key.per_visitor->counters.key;
}

inline bool identify_anonymous(DecisionState& state, Key key) {
  const Plan* const plan = state.policy->compiled().anonymous_plan;
  if (plan == nullptr) return state.refuse(Outcome::unauthenticated, "An API key is required.");
  const PlanSource source = plan->tier() != nullptr ? PlanSource::own_tier : PlanSource::own_rules;
  return accept_caller(state, plan, source, OwnerKind::anonymous, key, {});
}

/// `key` is that of the caller's name.
inline bool identify_by_name(DecisionState& state, const Caller& caller, Key key) {
  constexpr std::string_view kUnknown = "The consumer is not known.";
  const CompiledPolicy& policy = state.policy->compiled();
  if (const auto found = policy.listings.find(key.low); found != policy.listings.end()) {
    const Listing& listing = found->second;
    // Another name with the same key would share the listed consumer's counters.
    if (listing.account == nullptr || !same_short(listing.name, caller.name)) {
      return state.refuse(Outcome::unauthenticated, kUnknown);
    }
    if (listing.needs_account) return identify_account(state, *listing.account);
    state.account = listing.account;
    return accept_caller(state, listing.plan, listing.source, OwnerKind::consumer, key,
                         caller.name);
  }

  if (caller.name.size() > kMaxNameSize) {
    return state.refuse(Outcome::unauthenticated, "The consumer's name is longer than 255 bytes.");
  }
  const Plan* const passed = caller.tier.empty() ? nullptr : policy.find_tier(caller.tier);
  const Plan* const plan = passed != nullptr ? passed : policy.default_plan;
  if (plan == nullptr) return state.refuse(Outcome::unauthenticated, kUnknown);
  state.charge.unlisted = true;
  const PlanSource source = passed != nullptr ? PlanSource::host_tier : PlanSource::default_tier;
  return accept_caller(state, plan, source, OwnerKind::consumer, key, caller.name);
}

/// Returns false if it has refused the caller. It tells the store who is coming as early as it can,
/// so that the caller's counters are on their way to the cache during the other stages.
inline bool identify(DecisionState& state, const Inquiry& inquiry, const CounterStore& store) {
  if (inquiry.wrong_key) return state.refuse(Outcome::unauthenticated, "The API key is not known.");
  const Caller& caller = inquiry.caller;
  const Account* const holder = inquiry.key_holder;
  if (holder == nullptr && caller.name.empty()) {
    const Key key = anonymous_key(caller, state.policy->definition().anonymous);
    store.anticipate(OwnerKind::anonymous, key, state.domain->key);
    return identify_anonymous(state, key);
  }
  state.key = inquiry.key;
  if (state.key != nullptr && state.key->per_visitor && !inquiry.is_anticipated) {
    store.anticipate(OwnerKind::anonymous, visitor_key(*state.key, caller, *state.policy),
                     state.domain->key);
  }
  const Key key = holder != nullptr ? holder->key : Key::of(KeyKind::consumer, caller.name);
  if (!inquiry.is_anticipated) store.anticipate(OwnerKind::consumer, key, state.domain->key);
  return holder != nullptr ? identify_account(state, *holder)
                           : identify_by_name(state, caller, key);
}

}  // namespace tilegate::detail
