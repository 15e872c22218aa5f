#pragma once

// A credit takes units off counters, whichever charges put them there. A refund differs in that it
// undoes one charge, whose receipt the caller still holds.

#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// `CounterStore` lowers counters only through `refund`, which takes the quota periods from a
/// receipt and ignores its balances. This states the periods of `target` in that form.
inline Receipt periods_to_credit(const Charge& target) {
  Receipt periods(ChargeStatus::charged);
  for (const Claim& claim : target.claims) {
    AllowanceState& state = periods.states.emplace_back();
    for (const UnixSeconds end : claim.period_ends) state.quotas.push_back({0, end});
  }
  return periods;
}

/// Credits the buckets, quota periods and meter that `target` names. No counter goes below 0, and
/// a quota that is in another period stays as it is. The intent of `target` must not be `read`.
inline void credit_counters(CounterStore& store, const Charge& target, const Refund& amounts) {
  store.refund(target, periods_to_credit(target), amounts);
}

}  // namespace tilegate::detail
