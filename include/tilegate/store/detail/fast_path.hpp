#pragma once

// The table's fast path, for a charge whose counters all lie in one slot. A property test holds it
// and the general path in `ClaimSlots` to the same simple model.

#include <absl/base/optimization.h>

#include "tilegate/store/detail/meter_slots.hpp"

namespace tilegate::detail {

/// Whether it spends from a named owner's only claim, which has one quota at most.
inline bool fits_fast_path(const Charge& charge) {
  return charge.intent == Intent::spend && charge.claims.size() == 1 &&
         charge.claims[0].owner.kind != OwnerKind::anonymous &&
         charge.claims[0].period_ends.size() <= 1;
}

/// Whether the slot has a bucket that is not dated after `now`.
inline bool holds_current_bucket(const Slot& slot, Micros now) {
  return slot.has_bucket() && slot.counter.updated <= now;
}

/// Whether the slot counts this quota, in the period that ends at `period_end`.
inline bool holds_current_quota(const Slot& slot, const Quota& quota, UnixSeconds period_end) {
  return quota.scope == QuotaScope::domain && slot.quota_tag == quota_tag(quota.unit) &&
         slot.expires == period_end;
}

/// Spends or refuses a charge that `fits_fast_path`, if all its counters already share a slot.
/// Otherwise, and for one that may become a reservation, it returns false and has changed nothing.
/// Needs the shard's lock.
template <bool kHasBucket, bool kHasQuota, typename Guard>
bool try_fast_charge(Shard<Guard>& shard, const Charge& charge, Micros now, Receipt& receipt) {
  const Claim& claim = charge.claims[0];
  const Allowance& allowance = claim.allowance();
  Slot* const slot =
      shard.find(SlotKey::of_counter(claim.owner.key + charge.domain_key, claim.counters->key));
  Bill<Guard> bill(shard, charge);
  if (ABSL_PREDICT_FALSE(
          slot == nullptr || (kHasBucket && !holds_current_bucket(*slot, now)) ||
          (kHasQuota && !holds_current_quota(*slot, allowance.quotas[0], claim.period_ends[0])) ||
          (charge.meter && !bill.is_prepared(slot)))) {
    return false;
  }

  const Price price = charge.price;
  BucketState tokens = kHasBucket ? refill(*allowance.bucket, slot->bucket(), now) : BucketState{};
  QuotaState count = slot->quota();
  const bool fit = (!kHasBucket || fits(*allowance.bucket, tokens, price.bucket)) &&
                   (!kHasQuota || fits(allowance.quotas[0], count, price.quota));
  if (fit) {
    if (kHasBucket) tokens.tokens -= price.bucket;
    count.used = std::min(count.used + price.quota, kMaxTotal);
    shard.write(*slot, [&](Slot& written) {
      if (kHasBucket) written.set_bucket(*allowance.bucket, tokens);
      if (kHasQuota) written.counter.used = count.used;
    });
    if (charge.meter) bill.add();
  } else if (charge.max_wait > 0) {
    return false;
  }
  receipt.status = fit ? ChargeStatus::charged : ChargeStatus::refused;
  receipt.states.clear();  // It is empty, which the lock has hidden from the compiler.
  AllowanceState& state = receipt.states.emplace_back();
  state.bucket = tokens;
  if (kHasQuota) state.quotas.push_back(count);
  return true;
}

template <typename Guard>
bool try_fast_charge(Shard<Guard>& shard, const Charge& charge, Micros now, Receipt& receipt) {
  const bool has_quota = !charge.claims[0].period_ends.empty();
  if (charge.claims[0].allowance().bucket) {
    return has_quota ? try_fast_charge<true, true>(shard, charge, now, receipt)
                     : try_fast_charge<true, false>(shard, charge, now, receipt);
  }
  return has_quota && try_fast_charge<false, true>(shard, charge, now, receipt);
}

}  // namespace tilegate::detail
