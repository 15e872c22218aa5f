#pragma once

// The way from a request to a charge, and from the store's receipt to an outcome.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/caller.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/detail/facts.hpp"
#include "tilegate/detail/identifier.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// Fills in one decision, whose policy is set.
class Judge {
 public:
  explicit Judge(Decision& decision)
      : decision_(decision), charge_(decision.charge_), policy_(decision.policy_->compiled()) {}

  /// Decides all that needs no counter. Returns whether the store must be asked.
  bool prepare(const Caller& caller, const Facts& facts, const Clock& clock,
               const CounterStore& store) {
    if (!receive(caller, facts, clock, store)) return false;
    const MapRequest* const request = facts.request;
    return (request != nullptr && is_bare_tile(*request) && take_usual_terms(request->tile)) ||
           find_terms_apart(decision_, caller, request);
  }

  /// The same for a tile, in place of `facts.request`.
  bool prepare(const Caller& caller, const Facts& facts, const Tile& tile, const Clock& clock,
               const CounterStore& store) {
    return receive(caller, facts, clock, store) &&
           (take_usual_terms(tile) || find_terms_apart(decision_, caller, tile));
  }

  /// The first half of `prepare`, which needs no request. Returns false if it refuses the caller.
  bool accepts_caller(const Caller& caller, const Facts& facts, const Clock& clock,
                      const CounterStore& store) {
    return receive(caller, facts, clock, store) && find_limits(caller);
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
    refuse(Outcome::store_unavailable, "The limits cannot be checked at the moment.");
  }

 private:
  /// Finds out who asks, and when. Returns false if that decides the request.
  bool receive(const Caller& caller, const Facts& facts, const Clock& clock,
               const CounterStore& store) {
    const bool goes_on = check_in(caller, facts, store);
    charge_.now = clock.now();
    return goes_on;
  }

  bool check_in(const Caller& caller, const Facts& facts, const CounterStore& store) {
    Identifier identifier(decision_, policy_);
    // First, so that the caller's counters are on their way to the cache during all the rest.
    if (facts.domain != nullptr && !facts.free && !facts.oversized) {
      identifier.claim_caller(caller, facts, store);
    }
    decision_.domain_ = facts.domain != nullptr ? facts.domain : &policy_.no_domain;
    decision_.channel_ = facts.channel;
    if (facts.oversized) return refuse(Outcome::bad_request, "The request is too large.");
    if (facts.free) {
      if (facts.unreadable) refuse(Outcome::bad_request, "The request cannot be read.");
      return false;
    }
    if (facts.domain == nullptr) return refuse(Outcome::no_route, "Nothing is served here.");
    if (!identifier.identify(caller, facts)) return false;
    if (facts.unreadable) return refuse(Outcome::bad_request, "The request cannot be read.");
    charge_.domain = facts.domain->name;
    charge_.domain_key = facts.domain->key;
    return true;
  }

  static bool is_bare_tile(const MapRequest& request) {
    return request.kind == RequestKind::tile && request.layers.empty() && !request.every_layer &&
           request.parts.empty();
  }

  /// What `find_terms` comes to for most tiles, from what the policy has worked out beforehand.
  /// Returns false, and has changed nothing, for any other.
  bool take_usual_terms(const Tile& tile) {
    const Plan* const plan = decision_.plan_;
    const Grant* const grant = plan != nullptr ? plan->usual() : nullptr;
    const ResolvedChannel* const channel = decision_.channel_;
    if (ABSL_PREDICT_FALSE(grant == nullptr || (channel != nullptr && channel->plan != nullptr))) {
      return false;
    }
    const ResolvedDomain& domain = *decision_.domain_;
    const Price price = domain.pricing(plan).usual_price(tile);
    if (ABSL_PREDICT_FALSE(ceiling_exceeded(grant->most, price))) return false;
    decision_.kind_ = RequestKind::tile;
    charge_.price = price;
    charge_.on_failure = domain.on_read_failure;
    apply_own(*grant, charge_.now.unix_seconds());
    return true;
  }

  /// Out of line and with a judge of its own, so that the usual way keeps this one in registers.
  [[gnu::noinline, gnu::flatten]] static bool find_terms_apart(Decision& decision,
                                                               const Caller& caller,
                                                               const MapRequest* request) {
    return Judge(decision).find_terms(caller, request);
  }
  [[gnu::noinline]] static bool find_terms_apart(Decision& decision, const Caller& caller,
                                                 const Tile& tile) {
    const MapRequest request = tile;
    return find_terms_apart(decision, caller, &request);
  }

  /// Finds the limits and the price. Returns whether the store must be asked.
  bool find_terms(const Caller& caller, const MapRequest* request) {
    if (!find_limits(caller)) return false;
    if (request == nullptr) {
      charge_.intent = Intent::read;
      charge_.on_failure = FailMode::closed;
    } else if (!set_price(*request) || !check_ceilings()) {
      return false;
    }
    return charge_.meter || shared_ != nullptr || !charge_.claims[0].allowance().unlimited();
  }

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
    return true;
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

  void apply_own(const Grant& grant, UnixSeconds now) {
    decision_.grant_ = &grant;
    Claim& own = charge_.claims[0];
    const Period month = policy_.calendar.period(PeriodUnit::month, now);
    if (own.owner.kind == OwnerKind::consumer) charge_.meter = std::optional(month_of(month));
    if (!grant.is_monthly) return apply(grant, own, now);
    own.counters = &grant.counters;
    own.period_ends.clear();
    own.period_ends.push_back(month.end);
  }

  bool find_limits(const Caller& caller) {
    const UnixSeconds now = charge_.now.unix_seconds();
    const Grant& own = grant_of(decision_.plan_, caller, now);
    decision_.grant_ = &own;
    if (own.disallowed) return forbid(own, Scope::consumer);
    apply_own(own, now);

    const ResolvedChannel* const channel = decision_.channel_;
    if (channel == nullptr) return true;
    const Grant& shared = grant_of(channel->plan, caller, now);
    if (shared.disallowed) return forbid(shared, Scope::channel);
    if (shared.counters.allowance.unlimited()) return true;
    add_claim(charge_, OwnerKind::channel, channel->key, channel->definition->name);
    apply(shared, charge_.claims[1], now);
    shared_ = &shared;
    return true;
  }

  bool set_price(const MapRequest& request) {
    const ResolvedDomain& domain = *decision_.domain_;
    const Pricing& pricing = domain.pricing(decision_.plan_);
    const Estimate estimate = pricing.model->estimate(request);
    decision_.kind_ = request.kind;
    if (!estimate.refusal.empty()) {
      return refuse(Outcome::too_expensive, estimate.refusal);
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

  /// Blames the caller before the channel, and a quota before its bucket.
  void explain_shortage() {
    const Receipt& receipt = decision_.receipt_;
    Scope scope = Scope::consumer;
    bool by_quota = false;
    for (std::size_t i = 0; i < receipt.states.size(); ++i) {
      const Allowance& allowance = charge_.claims[i].allowance();
      const AllowanceState& state = receipt.states[i];
      for (std::size_t q = 0; q < state.quotas.size(); ++q) {
        by_quota = by_quota || !fits(allowance.quotas[q], state.quotas[q], charge_.price.quota);
      }
      if (by_quota ||
          (allowance.bucket && !fits(*allowance.bucket, state.bucket, charge_.price.bucket))) {
        scope = i == 0 ? Scope::consumer : Scope::channel;
        break;
      }
    }
    if (by_quota) {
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
