#pragma once

// The way from a caller to its counters' owner and its plan.

#include <string_view>

#include "tilegate/caller.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/detail/facts.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

inline void add_claim(Charge& charge, OwnerKind kind, Key key, std::string_view id) {
  Claim& added = charge.claims.emplace_back();
  added.owner.kind = kind;
  added.owner.key = key;
  added.owner.id = id;
}

/// Fills in who a decision is about.
class Identifier {
 public:
  Identifier(Decision& decision, const CompiledPolicy& policy)
      : decision_(decision), charge_(decision.charge_), policy_(policy) {}

  /// Opens the caller's claim with the key that it will most likely have.
  void claim_caller(const Caller& caller, const Facts& facts, const CounterStore& store) {
    const auto open = [&](OwnerKind kind, Key key, std::string_view id) {
      store.anticipate(kind, key, facts.domain->key);
      claim(kind, key, id);
    };
    if (facts.account != nullptr) {
      open(OwnerKind::consumer, facts.account->key, facts.account->id);
    } else if (caller.name.empty()) {
      open(OwnerKind::anonymous, anonymous_key(caller, policy_.definition.anonymous), {});
    } else {
      open(OwnerKind::consumer, Key::of(KeyKind::consumer, caller.name), caller.name);
    }
  }

  /// Follows `claim_caller`. Returns false if it has refused the caller.
  bool identify(const Caller& caller, const Facts& facts) {
    if (facts.wrong_key) return turn_away("The API key is not known.");
    if (facts.account != nullptr) return recognise(*facts.account);
    if (caller.name.empty()) return recognise_anonymous();

    const auto found = policy_.listings.find(charge_.claims[0].owner.key.low);
    if (found == policy_.listings.end()) return recognise_unlisted(caller);
    const Listing& listing = found->second;
    // Another name with the same key would share the listed consumer's counters.
    if (listing.account == Listing::kNobody || !same_short(listing.name, caller.name)) {
      return turn_away("The consumer is not known.");
    }
    const Account& account = policy_.accounts[listing.account];
    const Standing& standing = policy_.standings[listing.standing];
    if (!standing.is_enough) {
      claim(OwnerKind::consumer, account.key, account.id);
      return recognise(account);
    }
    decision_.account_ = &account;
    return follow(standing.plan, standing.source);
  }

 private:
  void claim(OwnerKind kind, Key key, std::string_view id) {
    charge_.claims.clear();
    add_claim(charge_, kind, key, id);
  }

  bool refuse(std::string_view reason) {
    decision_.outcome_ = Outcome::unauthenticated;
    decision_.reason_ = reason;
    return false;
  }

  /// For a caller who is nobody: the decision keeps no name.
  bool turn_away(std::string_view reason) {
    charge_.claims.clear();
    return refuse(reason);
  }

  bool follow(const Plan* plan, PlanSource source) {
    decision_.plan_ = plan;
    decision_.source_ = source;
    return true;
  }

  bool recognise(const Account& account) {
    decision_.account_ = &account;
    if (!account.active) return refuse("The consumer is not active.");
    return follow(account.plan, account.source);
  }

  bool recognise_unlisted(const Caller& caller) {
    if (caller.name.size() > kMaxNameSize) {
      return turn_away("The consumer's name is longer than 255 bytes.");
    }
    charge_.unlisted = true;
    const Plan* passed = caller.tier.empty() ? nullptr : policy_.find_tier(caller.tier);
    if (passed != nullptr) return follow(passed, PlanSource::host_tier);
    if (policy_.default_plan == nullptr) return turn_away("The consumer is not known.");
    return follow(policy_.default_plan, PlanSource::default_tier);
  }

  bool recognise_anonymous() {
    const Plan* plan = policy_.anonymous_plan;
    if (plan == nullptr) return turn_away("An API key is required.");
    return follow(plan, plan->tier() != nullptr ? PlanSource::own_tier : PlanSource::own_rules);
  }

  [[gnu::noinline]] static Key anonymous_key(const Caller& caller, const Anonymous& anonymous) {
    if (!caller.session.empty()) return Key::of(KeyKind::session, caller.session);
    if (!caller.address) return Key::of(KeyKind::address, "");
    const int bits = caller.address->is_v4() ? anonymous.ipv4_prefix : anonymous.ipv6_prefix;
    const Address::Bytes bytes = caller.address->prefix(bits).bytes();
    return Key::of(KeyKind::address, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  Decision& decision_;
  Charge& charge_;
  const CompiledPolicy& policy_;
};

}  // namespace tilegate::detail
