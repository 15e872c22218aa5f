#pragma once

// The way from a request to a charge, and from the store's receipt to an outcome.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/caller.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// What is known of a request, apart from what the host says of its caller. Its pointers are into
/// one policy.
struct Facts {
  const ResolvedDomain* domain = nullptr;  ///< Null is `no_route`.
  const ResolvedChannel* channel = nullptr;
  const Account* account = nullptr;     ///< The holder of an API key; it beats `caller.name`.
  const MapRequest* request = nullptr;  ///< Null asks for the balance and charges nothing.
  bool free = false;                    ///< Allowed unless `unreadable`, even with no domain.
  bool wrong_key = false;               ///< `unauthenticated`.
  bool unreadable = false;              ///< `bad_request`, once the caller is known.
  bool oversized = false;               ///< `bad_request` at once: too large to look at.
};

struct Inquiry : Facts {
  Caller caller;
};

/// Fills in one decision, whose policy is set.
class Judge {
 public:
  explicit Judge(Decision& decision)
      : decision_(decision), charge_(decision.charge_), policy_(decision.policy_->compiled()) {}

  /// Decides all that needs no counter. Returns whether the store must be asked.
  bool prepare(const Caller& caller, const Facts& facts, const Clock& clock,
               const CounterStore& store) {
    // First, so that the caller's counters are on their way to the cache during all the rest.
    if (facts.domain != nullptr && !facts.free && !facts.oversized) {
      claim_caller(caller, facts);
      store.anticipate(charge_.claims[0].owner.kind, charge_.claims[0].owner.key,
                       facts.domain->key);
    }
    charge_.now = clock.now();
    decision_.domain_ = facts.domain != nullptr ? facts.domain : &policy_.no_domain;
    decision_.channel_ = facts.channel;
    if (facts.oversized) return refuse(Outcome::bad_request, "The request is too large.");
    if (facts.free) {
      if (facts.unreadable) refuse(Outcome::bad_request, "The request cannot be read.");
      return false;
    }
    if (facts.domain == nullptr) return refuse(Outcome::no_route, "Nothing is served here.");
    if (!identify(caller, facts)) return false;
    if (facts.unreadable) return refuse(Outcome::bad_request, "The request cannot be read.");
    if (!find_limits(caller, facts)) return false;

    charge_.domain = facts.domain->name;
    charge_.domain_key = facts.domain->key;
    if (facts.request == nullptr) {
      charge_.intent = Intent::read;
      charge_.on_failure = FailMode::closed;
    } else if (!set_price(*facts.request) || !check_ceilings()) {
      return false;
    }
    return charge_.meter || shared_ != nullptr || !charge_.claims[0].allowance().unlimited();
  }

  /// Reads the store's receipt.
  void conclude() {
    Receipt& receipt = decision_.receipt_;
    if (receipt.status == ChargeStatus::charged) return;
    if (receipt.status == ChargeStatus::refused) {
      if (!decision_.unenforced_) explain_shortage();
      return;
    }
    receipt.degraded = true;
    receipt.states.clear();
    if (charge_.on_failure != FailMode::closed) return;
    decision_.unenforced_.reset();
    decision_.wait_ = kOutageWait;
    refuse(Outcome::store_unavailable, "The limits cannot be checked at the moment.");
  }

 private:
  // Longer than a store's longest pause between attempts to reconnect.
  static constexpr Micros kOutageWait = 3 * kSecond;

  bool refuse(Outcome outcome, std::string_view reason, Scope scope = Scope::consumer) {
    decision_.outcome_ = outcome;
    decision_.reason_ = reason;
    decision_.scope_ = scope;
    return false;
  }

  /// Refuses unless the caller is in the shadow. Returns whether it is.
  bool refuse_if_enforced(Outcome outcome, std::string_view reason, Scope scope) {
    refuse(outcome, reason, scope);
    if (charge_.intent != Intent::shadow) return false;
    decision_.unenforced_ = outcome;
    decision_.outcome_ = Outcome::allowed;
    decision_.wait_ = 0;
    return true;
  }

  /// Opens the caller's claim with the key that it will most likely have.
  void claim_caller(const Caller& caller, const Facts& facts) {
    if (facts.account != nullptr) {
      claim(OwnerKind::consumer, facts.account->key, facts.account->id);
    } else if (caller.name.empty()) {
      claim(OwnerKind::anonymous, anonymous_key(caller), {});
    } else {
      const Key key = Key::of(KeyKind::consumer, caller.name);
      policy_.listings.prefetch(key.low);
      claim(OwnerKind::consumer, key, caller.name);
    }
  }

  bool identify(const Caller& caller, const Facts& facts) {
    if (facts.wrong_key) return turn_away("The API key is not known.");
    if (facts.account != nullptr) return recognise(*facts.account);
    if (caller.name.empty()) return recognise_anonymous();

    const auto found = policy_.listings.find(charge_.claims[0].owner.key.low);
    if (found == policy_.listings.end()) return recognise_unlisted(caller);
    const Listing listing = found->second;
    if (listing.account == Listing::kNobody) return turn_away("The consumer is not known.");
    const Account& account = policy_.accounts[listing.account];
    const Standing& standing = policy_.standings[listing.standing];
    if (!standing.is_enough) {
      charge_.claims.clear();
      claim(OwnerKind::consumer, account.key, account.id);
      return recognise(account);
    }
    decision_.account_ = &account;
    return follow(standing.plan, standing.source);
  }

  void claim(OwnerKind kind, Key key, std::string_view id) {
    Claim& added = charge_.claims.emplace_back();
    added.owner.kind = kind;
    added.owner.key = key;
    added.owner.id = id;
  }

  /// For a caller who is nobody: the decision keeps no name.
  bool turn_away(std::string_view reason) {
    charge_.claims.clear();
    return refuse(Outcome::unauthenticated, reason);
  }

  bool follow(const Plan* plan, PlanSource source) {
    decision_.plan_ = plan;
    decision_.source_ = source;
    return true;
  }

  bool recognise(const Account& account) {
    decision_.account_ = &account;
    if (!account.active) return refuse(Outcome::unauthenticated, "The consumer is not active.");
    return follow(account.plan, account.source);
  }

  [[gnu::noinline]] bool recognise_unlisted(const Caller& caller) {
    if (caller.name.size() > kMaxNameSize) {
      return turn_away("The consumer's name is longer than 255 bytes.");
    }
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

  [[gnu::noinline]] Key anonymous_key(const Caller& caller) const {
    if (!caller.session.empty()) return Key::of(KeyKind::session, caller.session);
    if (!caller.address) return Key::of(KeyKind::address, "");
    const Anonymous& anonymous = policy_.definition.anonymous;
    const int bits = caller.address->is_v4() ? anonymous.ipv4_prefix : anonymous.ipv6_prefix;
    const Address::Bytes bytes = caller.address->prefix(bits).bytes();
    return Key::of(KeyKind::address, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  const Grant& grant_of(const Plan* plan, const Caller& caller, UnixSeconds now) const {
    if (plan == nullptr) return policy_.unlimited;
    const Grant* found = plan->find(caller.address, decision_.domain_->name, policy_.calendar, now);
    return found != nullptr ? *found : policy_.unmatched;
  }

  bool forbid(const Grant& grant, Scope scope) {
    return refuse(Outcome::disallowed,
                  &grant == &policy_.unmatched
                      ? "No rule admits this address to this service."
                      : "A rule forbids requests from this address at this time.",
                  scope);
  }

  void apply(const Grant& grant, Claim& claim, UnixSeconds now) const {
    claim.counters = &grant.counters;
    for (const Quota& quota : grant.counters.allowance.quotas) {
      claim.period_ends.push_back(policy_.calendar.period(quota.unit, now).end);
    }
  }

  bool find_limits(const Caller& caller, const Facts& facts) {
    const UnixSeconds now = charge_.now.unix_seconds();
    const Grant& own = grant_of(decision_.plan_, caller, now);
    decision_.grant_ = &own;
    if (own.disallowed) return forbid(own, Scope::consumer);
    apply(own, charge_.claims[0], now);
    if (charge_.claims[0].owner.kind == OwnerKind::consumer) {
      charge_.meter = policy_.calendar.month(now);
    }

    if (facts.channel == nullptr) return true;
    const Grant& shared = grant_of(facts.channel->plan, caller, now);
    if (shared.disallowed) return forbid(shared, Scope::channel);
    if (shared.counters.allowance.unlimited()) return true;
    claim(OwnerKind::channel, facts.channel->key, facts.channel->definition->name);
    apply(shared, charge_.claims[1], now);
    shared_ = &shared;
    return true;
  }

  bool set_price(const MapRequest& request) {
    const ResolvedDomain& domain = *decision_.domain_;
    const Pricing& pricing = domain.pricing(decision_.plan_);
    const Estimate estimate = pricing.model->estimate(request);
    decision_.kind_ = request.kind;
    if (!estimate.missing_fact.empty()) {
      return refuse(Outcome::too_expensive, estimate.missing_fact);
    }
    charge_.price = {std::clamp<Units>(estimate.price.bucket, 0, kMaxUnits),
                     std::clamp<Units>(estimate.price.quota, 0, kMaxUnits)};
    const Units cost = std::max(charge_.price.bucket, charge_.price.quota);
    if (cost > pricing.settings.max_cost.value_or(kMaxUnits)) {
      decision_.ceiling_ = pricing.settings.max_cost;
      return refuse(Outcome::too_expensive, "The request costs more than this service allows.");
    }

    const bool writes = request.kind == RequestKind::write;
    charge_.on_failure = writes ? domain.on_write_failure : domain.on_read_failure;
    if (cost > domain.closed_above_cost) charge_.on_failure = FailMode::closed;
    if (!enforced(domain.enforce_percent)) charge_.intent = Intent::shadow;
    return true;
  }

  /// A caller has a fixed place from 0 to 100, so raising the share only adds callers.
  bool enforced(double percent) const {
    constexpr std::uint64_t kPlaces = 1'000'000;
    return percent >= 100 || static_cast<double>(charge_.claims[0].owner.key.high % kPlaces) * 100 <
                                 percent * kPlaces;
  }

  bool check_ceilings() {
    Scope scope = Scope::consumer;
    std::optional<Units> most = ceiling_exceeded(decision_.grant_->most, charge_.price);
    if (!most && shared_ != nullptr) {
      scope = Scope::channel;
      most = ceiling_exceeded(shared_->most, charge_.price);
    }
    if (!most) return true;
    decision_.ceiling_ = most;
    return refuse_if_enforced(Outcome::too_expensive,
                              "The request costs more than its limits can ever hold.", scope);
  }

  [[gnu::noinline]] void explain_shortage() {
    const Balance* cause = nullptr;
    Micros wait = std::max<Micros>(decision_.receipt_.retry_after, 1);
    const Balances balances = decision_.balances();
    for (const Balance& balance : balances) {
      if (balance.wait == 0) continue;
      wait = std::max(wait, balance.wait);
      // The list has the caller before the channel, and each one's quotas after its bucket.
      if (cause == nullptr || cause->scope == balance.scope) cause = &balance;
    }
    decision_.wait_ = wait;
    const Scope scope = cause != nullptr ? cause->scope : Scope::consumer;
    if (cause != nullptr && cause->kind == LimitKind::quota) {
      refuse_if_enforced(Outcome::quota_exhausted, "The quota for this period is used up.", scope);
    } else {
      refuse_if_enforced(Outcome::rate_limited, "Requests come faster than the limit allows.",
                         scope);
    }
  }

  Decision& decision_;
  Charge& charge_;
  const CompiledPolicy& policy_;
  const Grant* shared_ = nullptr;  // The channel's, if it limits.
};

}  // namespace tilegate::detail
