#pragma once

// The short way through the table, for the charges that need little of `ClaimSlots`.

#include "tilegate/store/table/meter_slots.hpp"

namespace tilegate::detail {

/// Returns false if the slot has no bucket yet, or one that must be re-dated.
inline bool load_usual(const Slot& slot, const Bucket& bucket, Instant now, BucketState& tokens) {
  if (!slot.has_bucket()) return false;
  tokens = refill(bucket, slot.bucket(), now.monotonic);
  return tokens.updated >= slot.counter.updated;
}

/// Returns false if the slot does not hold this quota, or it must be re-dated.
inline bool load_usual(const Slot& slot, const Quota& quota, Instant now, UnixSeconds period_end,
                       QuotaState& count) {
  if (quota.scope != QuotaScope::domain || slot.quota_tag != quota_tag(quota.unit)) return false;
  count = roll_over(quota, slot.quota(), now.unix_seconds(), period_end);
  return count.period_end >= slot.expires;
}

/// Spends or refuses a named owner's only claim, if all its counters already share a slot. For any
/// other charge it returns false and has counted nothing. Needs the shard's lock.
template <typename Guard>
bool try_usual_charge(Shard<Guard>& shard, const Charge& charge, Instant now, Receipt& receipt) {
  const Claim& claim = charge.claims[0];
  const Allowance& allowance = claim.allowance();
  if (charge.intent != Intent::spend || claim.period_ends.size() > 1) return false;
  Slot* const slot =
      shard.find(SlotKey::of_counter(claim.owner.key + charge.domain_key, claim.counters->key));
  if (slot == nullptr) return false;

  const Price price = charge.price;
  const Bucket* const bucket = allowance.bucket ? &*allowance.bucket : nullptr;
  const Quota* const quota = claim.period_ends.empty() ? nullptr : allowance.quotas.data();
  BucketState tokens;
  QuotaState count;
  if (bucket && !load_usual(*slot, *bucket, now, tokens)) return false;
  if (quota && !load_usual(*slot, *quota, now, claim.period_ends[0], count)) return false;

  const bool fit = (!bucket || fits(*bucket, tokens, price.bucket)) &&
                   (!quota || fits(*quota, count, price.quota));
  const auto store = [&](Slot& written) {
    if (bucket) written.set_bucket(*bucket, tokens);
    if (quota) written.set_quota(count);
  };
  if (fit) {
    Bill<Guard> bill(shard, charge);
    const auto is_pinned = [slot](const Slot& other) { return &other == slot; };
    if (charge.meter && !bill.prepare(slot, now, is_pinned)) return false;
    tokens.tokens -= price.bucket;
    count.used = add_to_total(count.used, price.quota);
    shard.write(*slot, store);
    if (charge.meter) bill.add();
  }
  receipt.status = fit ? ChargeStatus::charged : ChargeStatus::refused;
  AllowanceState& state = receipt.states.emplace_back();
  state.bucket = tokens;
  if (quota) state.quotas.push_back(count);
  return true;
}

}  // namespace tilegate::detail
