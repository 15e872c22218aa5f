#pragma once

// The last stage: lowering the charge once the host knows how its work ended.

#include <algorithm>
#include <cstddef>

#include "tilegate/detail/decision_state.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// What the request costs in the end.
inline Price settled_price(const DecisionState& state, const Result& result) {
  const Price price = state.charge.price;
  // The bucket keeps its part, so that provoking failures is not free.
  if (result.failed || result.status >= 500) return {result.work_began ? price.bucket : 0, 0};
  Units most = std::max<Units>(result.real_cost.value_or(kMaxUnits), 0);
  const CostSettings& settings = state.domain->pricing(state.plan).settings;
  if (result.cache_hit) most = std::min(most, settings.cache_hit.value_or(kMaxUnits));
  const auto for_status = settings.by_status.find(result.status);
  const Units billed = for_status != settings.by_status.end() ? for_status->second : kMaxUnits;
  return {std::min(price.bucket, most), std::min({price.quota, most, billed})};
}

/// Gives `back` to the counters that were charged, and lowers the price and the balances to match.
inline void refund_price(DecisionState& state, Price back, CounterStore& store, Instant now,
                         bool cancels_reservation = false) {
  Charge& charge = state.charge;
  const bool spent = state.receipt.status == ChargeStatus::charged;
  const Refund refund = {now, spent ? back.bucket : 0, spent ? back.quota : 0,
                         metered(charge, state.receipt) ? back.quota : 0, cancels_reservation};
  if (refund.bucket > 0 || refund.quota > 0 || refund.meter > 0) {
    store.refund(charge, state.receipt, refund);
  }
  for (std::size_t i = 0; i < state.receipt.states.size(); ++i) {
    AllowanceState& shown = state.receipt.states[i];
    if (const auto& bucket = charge.claims[i].allowance().bucket) {
      shown.bucket = credit(*bucket, shown.bucket, refund.bucket);
    }
    for (QuotaState& quota : shown.quotas) quota.used = add_to_total(quota.used, -refund.quota);
  }
  charge.price = {charge.price.bucket - back.bucket, charge.price.quota - back.quota};
}

}  // namespace tilegate::detail
