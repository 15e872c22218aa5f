#pragma once

// The slots that hold one claim's counters.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tilegate/store/charge.hpp"
#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {

/// Used under the shard's lock.
///
/// The claim's main slot holds its bucket and the first quota that it ever needed, so the usual
/// allowance is one cache line. Any other quota has a slot of its own. A quota stays where it
/// began, so editing the list of quotas loses no count.
template <typename Guard>
class ClaimSlots {
 public:
  ClaimSlots(Shard<Guard>& shard, const Claim& claim, Key owner, Key domain)
      : shard_(shard),
        claim_(claim),
        allowance_(claim.allowance()),
        owner_(owner),
        main_key_(SlotKey::of_counter(owner + domain, claim.counters->key)),
        main_(shard.find(main_key_)),
        complete_(main_ != nullptr || !allowance_.bucket) {
    for (std::size_t q = 0; q < quotas(); ++q) {
      const bool in_main = main_ != nullptr && may_share(q) && main_->quota_tag == tag(q);
      homes_[q] = in_main ? main_ : shard.find(own_key(q));
      complete_ = complete_ && homes_[q] != nullptr;
    }
  }

  /// Whether every counter has a slot.
  bool complete() const { return complete_; }

  /// Null if the claim has none yet, or needs none.
  Slot* main() const { return main_; }

  bool holds(const Slot& slot) const {
    bool found = false;
    for_each_slot([&](const Slot& own) { found = found || &own == &slot; });
    return found;
  }

  /// The counters at `now`.
  void load(Instant now, AllowanceState& state) const {
    if (allowance_.bucket) {
      state.bucket = has_bucket() ? refill(*allowance_.bucket, main_->bucket(), now.monotonic)
                                  : full_bucket(*allowance_.bucket, now.monotonic);
    }
    for (std::size_t q = 0; q < quotas(); ++q) {
      state.quotas.push_back(roll_over(allowance_.quotas[q], stored_quota(q), now.unix_seconds(),
                                       claim_.period_ends[q]));
    }
  }

  /// Gives every counter a slot, which changes no balance. Returns whether there was room.
  template <typename IsPinned>
  [[gnu::noinline]] bool make_complete(Instant now, IsPinned is_pinned) {
    const auto add = [&](SlotKey key) {
      return shard_.insert(Slot::blank(key, SlotKind::counter), now, is_pinned);
    };
    const auto have_main = [&] { return main_ != nullptr || (main_ = add(main_key_)) != nullptr; };
    if (allowance_.bucket && !have_main()) return false;
    for (std::size_t q = 0; q < quotas(); ++q) {
      if (homes_[q] != nullptr) continue;
      if (may_share(q) && !have_main()) return false;
      homes_[q] = may_share(q) && main_->quota_tag == 0 ? main_ : add(own_key(q));
      if (homes_[q] == nullptr) return false;
      homes_[q]->quota_tag = tag(q);
    }
    return complete_ = true;
  }

  /// Writes each counter that has a slot.
  void store(const AllowanceState& state) {
    if (allowance_.bucket && main_ != nullptr) store_bucket(state.bucket);
    for (std::size_t q = 0; q < quotas(); ++q) {
      if (homes_[q] != nullptr) store_quota(q, state.quotas[q]);
    }
  }

  /// Whether `load` re-dated a counter. Unless that is stored, it would never refill or reset.
  bool was_redated(const AllowanceState& state) const {
    if (allowance_.bucket && has_bucket() && state.bucket.updated < main_->counter.updated) {
      return true;
    }
    for (std::size_t q = 0; q < quotas(); ++q) {
      if (state.quotas[q].period_end < stored_quota(q).period_end) return true;
    }
    return false;
  }

  /// Tells eviction how little an anonymous caller has spent, or keeps it away until `price` fits.
  void rank_for_eviction(const AllowanceState& state, Price price, Instant now) {
    if (!shard_.evicts()) return;
    if (fits(allowance_, state, price)) {
      for_each_slot([&](const Slot& slot) {
        shard_.note_spent(std::max(slot.counter.rank.bucket_spent, slot.counter.rank.quota_spent));
      });
      return;
    }
    UnixSeconds until = 0;
    if (allowance_.bucket) {
      const Micros wait = wait_for(*allowance_.bucket, state.bucket, price.bucket, now.monotonic);
      until = seconds_rounded_up(now.wall + wait) + 1;
    }
    for (std::size_t q = 0; q < quotas(); ++q) {
      if (fits(allowance_.quotas[q], state.quotas[q], price.quota)) continue;
      until = std::max(until, state.quotas[q].period_end);
    }
    for_each_slot([seconds = clamp_seconds(until)](Slot& slot) {
      if (slot.counter.rank.throttled_until < seconds) slot.counter.rank.throttled_until = seconds;
    });
  }

  /// `Intent::record`. Needs `complete()`.
  void record(AllowanceState& state, Units units) {
    for (std::size_t q = 0; q < quotas(); ++q) {
      QuotaState& count = state.quotas[q];
      if (stored_quota(q).period_end > claim_.period_ends[q]) continue;
      count.used = add_to_total(count.used, units);
      store_quota(q, count);
    }
  }

  /// `charged` is what the receipt showed.
  void refund(const AllowanceState& charged, Price price, const Refund& back, Instant now) {
    if (allowance_.bucket && has_bucket() && back.bucket > 0) {
      const Bucket& bucket = *allowance_.bucket;
      const BucketState state = refill(bucket, main_->bucket(), now.monotonic);
      const Units units = refundable_units(bucket, state, charged.bucket, back);
      store_bucket(credit(bucket, state, units));
    }
    for (std::size_t q = 0; q < std::min(quotas(), charged.quotas.size()); ++q) {
      const QuotaState count = stored_quota(q);
      if (homes_[q] == nullptr || count.period_end != charged.quotas[q].period_end) continue;
      store_quota(q, {add_to_total(count.used, -back.quota), count.period_end});
    }
    if (!shard_.evicts()) return;
    AllowanceState state;
    load(now, state);
    if (!fits(allowance_, state, price)) return;
    for_each_slot([](Slot& slot) { slot.counter.rank.throttled_until = 0; });
    rank_for_eviction(state, price, now);
  }

 private:
  std::size_t quotas() const { return claim_.period_ends.size(); }
  bool may_share(std::size_t q) const { return allowance_.quotas[q].scope == QuotaScope::domain; }
  std::uint8_t tag(std::size_t q) const { return quota_tag(allowance_.quotas[q].unit); }
  SlotKey own_key(std::size_t q) const {
    return (may_share(q) ? main_key_ : SlotKey::of_counter(owner_, claim_.counters->key))
        .tagged(tag(q));
  }

  template <typename Visit>
  void for_each_slot(Visit visit) const {
    if (main_ != nullptr) visit(*main_);
    for (std::size_t q = 0; q < quotas(); ++q) {
      if (homes_[q] != nullptr && homes_[q] != main_) visit(*homes_[q]);
    }
  }

  bool has_bucket() const { return main_ != nullptr && main_->has_bucket(); }
  QuotaState stored_quota(std::size_t q) const {
    return homes_[q] != nullptr ? homes_[q]->quota() : QuotaState{};
  }

  static std::uint8_t share(Units part, Units whole) {
    if (part >= whole) return UINT8_MAX;
    return static_cast<std::uint8_t>((std::max<Units>(part, 0) * UINT8_MAX + whole - 1) / whole);
  }

  void store_bucket(const BucketState& state) {
    const Bucket& bucket = *allowance_.bucket;
    shard_.write(*main_, [&](Slot& slot) { slot.set_bucket(bucket, state); });
    if (shard_.evicts()) {
      main_->counter.rank.bucket_spent = share(bucket.burst - state.tokens, bucket.burst);
    }
  }

  void store_quota(std::size_t q, const QuotaState& state) {
    Slot& home = *homes_[q];
    shard_.write(home, [&](Slot& slot) { slot.set_quota(state); });
    if (shard_.evicts())
      home.counter.rank.quota_spent = share(state.used, allowance_.quotas[q].limit);
  }

  Shard<Guard>& shard_;
  const Claim& claim_;
  const Allowance& allowance_;
  Key owner_;
  SlotKey main_key_;
  Slot* main_;
  bool complete_;
  std::array<Slot*, kMaxQuotas> homes_;  // Each quota's slot, or null.
};

}  // namespace tilegate::detail
