#pragma once

// The third stage: what the request costs, and whether that can ever fit.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "tilegate/detail/decision_state.hpp"

namespace tilegate::detail {

inline Units larger_part(Price price) { return std::max(price.bucket, price.quota); }

/// A caller has a fixed place from 0 to 100, so raising the percentage only adds callers.
inline bool is_enforced_for(Key caller, double percent) {
  constexpr std::uint64_t kPlaces = 1'000'000;
  return percent >= 100 || static_cast<double>(caller.high % kPlaces) * 100 < percent * kPlaces;
}

/// Its price is from 0 to `kMaxUnits`.
inline Estimate estimate_by(const Pricing& pricing, const MapRequest& request) {
  // The standard model needs no virtual call, and keeps to that range by itself.
  if (pricing.basis == PricingBasis::formulas) return pricing.formulas()->estimate(request);
  Estimate estimate = pricing.model->estimate(request);
  estimate.price = {std::clamp<Units>(estimate.price.bucket, 0, kMaxUnits),
                    std::clamp<Units>(estimate.price.quota, 0, kMaxUnits)};
  return estimate;
}

/// Sets the price alone, which is all that a quote needs. Returns false if it has refused it.
inline bool set_price(DecisionState& state, const MapRequest& request) {
  const Pricing& pricing = state.domain->pricing(state.plan);
  const Estimate estimate = estimate_by(pricing, request);
  state.kind = request.kind;
  if (!estimate.refusal.empty()) return state.refuse(Outcome::too_expensive, estimate.refusal);
  const Price price = state.charge.price = estimate.price;
  if (larger_part(price) <= pricing.settings.max_cost.value_or(kMaxUnits)) return true;
  state.ceiling = pricing.settings.max_cost;
  return state.refuse(Outcome::too_expensive, "The request costs more than this service allows.");
}

/// Also sets how strictly the price is charged. Returns false if it has refused the request.
inline bool price_request(DecisionState& state, const MapRequest& request) {
  if (!set_price(state, request)) return false;
  const ResolvedDomain& domain = *state.domain;
  Charge& charge = state.charge;
  const bool writes = request.kind == RequestKind::write;
  charge.on_failure = writes ? domain.on_write_failure : domain.on_read_failure;
  if (larger_part(charge.price) > domain.closed_above_cost) charge.on_failure = FailMode::closed;
  if (!is_enforced_for(charge.claims[0].owner.key, domain.enforce_percent)) {
    charge.intent = Intent::shadow;
  }

  for (const ClaimTerms& terms : state.terms) {
    if (ABSL_PREDICT_FALSE(ceiling_exceeded(*terms.dearest, charge.price).has_value())) {
      state.ceiling = ceiling_exceeded(*terms.dearest, charge.price);
      return state.refuse_if_enforced(Outcome::too_expensive,
                                      "The request costs more than its limits can ever hold.",
                                      terms.scope);
    }
  }
  return true;
}

}  // namespace tilegate::detail
