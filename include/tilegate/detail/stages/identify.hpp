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
  // They are empty, which the compiler cannot see.
  state.terms.clear();
  state.charge.claims.clear();
  add_claim(state, Scope::consumer, kind, key, id);
  return true;
}

/// `key` is the account's.
inline bool identify_account(DecisionState& state, const Account& account, Key key) {
  state.account = &account;
  if (account.has_terms) state.account_terms = &state.policy->compiled().terms_of(account.id());
  const Plan* const plan = account.active ? account.plan : nullptr;
  accept_caller(state, plan, account.active ? account.source : PlanSource::none,
                OwnerKind::consumer, key, account.id());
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

/// `look_up_caller` for a request with an API key.
[[gnu::noinline, gnu::flatten]] inline CallerLookup look_up_key_holder(KeyHolder holder,
                                                                       const Caller& caller,
                                                                       const Policy& policy,
                                                                       const ResolvedDomain& domain,
                                                                       const CounterStore& store) {
  CallerLookup found = {holder.account->key()};
  if (holder.key != nullptr && holder.key->per_visitor) {
    // Each key's visitors are owners apart, or one address would crowd a single place in a store.
    found.visitor =
        address_key(caller, policy.definition().anonymous) + holder.key->per_visitor->counters.key;
    store.anticipate(OwnerKind::anonymous, found.visitor, domain.key);
  }
  store.anticipate(OwnerKind::consumer, found.key, domain.key);
  return found;
}

inline bool identify_anonymous(DecisionState& state, Key key) {
  const Plan* const plan = state.policy->compiled().anonymous_plan;
  if (plan == nullptr) return state.refuse(Outcome::unauthenticated, "An API key is required.");
  const PlanSource source = plan->tier() != nullptr ? PlanSource::own_tier : PlanSource::own_rules;
  return accept_caller(state, plan, source, OwnerKind::anonymous, key, {});
}

inline constexpr std::string_view kUnknownConsumer = "The consumer is not known.";

/// For a name that has the hash of a listed one, and is not simply that consumer's id.
[[gnu::noinline]] inline bool identify_by_other_name(DecisionState& state, const Account* account,
                                                     std::string_view name) {
  // Another name with the same key would share the listed consumer's counters.
  if (account == nullptr ||
      (name != account->consumer->name && name != account->consumer->username)) {
    return state.refuse(Outcome::unauthenticated, kUnknownConsumer);
  }
  return identify_account(state, *account, account->key());
}

inline bool identify_by_name(DecisionState& state, const Caller& caller,
                             const CallerLookup& found) {
  const CompiledPolicy& policy = state.policy->compiled();
  if (found.is_listed) {
    return found.account != nullptr && found.account->has_name_and_id(caller.name)
               ? identify_account(state, *found.account, found.key)
               : identify_by_other_name(state, found.account, caller.name);
  }

  if (caller.name.size() > kMaxNameSize) {
    return state.refuse(Outcome::unauthenticated, "The consumer's name is longer than 255 bytes.");
  }
  const Plan* const passed = caller.tier.empty() ? nullptr : policy.find_tier(caller.tier);
  const Plan* const plan = passed != nullptr ? passed : policy.default_plan;
  if (plan == nullptr) return state.refuse(Outcome::unauthenticated, kUnknownConsumer);
  state.charge.unlisted = true;
  const PlanSource source = passed != nullptr ? PlanSource::host_tier : PlanSource::default_tier;
  return accept_caller(state, plan, source, OwnerKind::consumer, found.key, caller.name);
}

/// Tells the store who is coming, and starts to load the account. The other work of a decision then
/// hides those cache misses. Needs the inquiry's domain.
inline CallerLookup look_up_caller(const Inquiry& inquiry, const Policy& policy,
                                   const CounterStore& store) {
  const Caller& caller = inquiry.caller;
  const ResolvedDomain& domain = *inquiry.domain;
  if (inquiry.lookup != nullptr) return *inquiry.lookup;
  if (inquiry.key_holder != nullptr) {
    return look_up_key_holder({inquiry.key_holder, inquiry.key}, caller, policy, domain, store);
  }
  if (caller.name.empty()) {
    if (inquiry.wrong_key) return {};
    const Key key = anonymous_key(caller, policy.definition().anonymous);
    store.anticipate(OwnerKind::anonymous, key, domain.key);
    return {key};
  }
  const Key key = Key::of(KeyKind::consumer, caller.name);
  const auto& names = policy.compiled().accounts_by_name;
  const auto found = names.find(key.low);
  const Account* const account = found != names.end() ? found->second : nullptr;
  __builtin_prefetch(account);
  store.anticipate(OwnerKind::consumer, key, domain.key);
  return {key, {}, account, found != names.end()};
}

/// Returns false if it has refused the caller.
inline bool identify(DecisionState& state, const Inquiry& inquiry, const CallerLookup& found) {
  if (inquiry.wrong_key) return state.refuse(Outcome::unauthenticated, "The API key is not known.");
  if (inquiry.key_holder != nullptr) {
    state.key = inquiry.key;
    state.visitor = found.visitor;
    return identify_account(state, *inquiry.key_holder, found.key);
  }
  return inquiry.caller.name.empty() ? identify_anonymous(state, found.key)
                                     : identify_by_name(state, inquiry.caller, found);
}

}  // namespace tilegate::detail
