#pragma once

// A counter store on a table that lies in memory or in a mapped file.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tilegate/store/counter_store.hpp"
#include "tilegate/store/detail/claim_slots.hpp"
#include "tilegate/store/detail/meter_slots.hpp"
#include "tilegate/store/detail/usual_charge.hpp"

namespace tilegate::detail {

/// Holds the locks of one or two shards, taken in a fixed order.
template <typename Guard>
class ShardLocks {
 public:
  ShardLocks(Shard<Guard>& one, Shard<Guard>* other, Micros patience) {
    Shard<Guard>* first = &one;
    if (other != nullptr && other->identity() == one.identity()) other = nullptr;
    if (other != nullptr && other->identity() < one.identity()) std::swap(first, other);
    if (first->lock(patience)) first_ = first;
    if (first_ != nullptr && other != nullptr && other->lock(patience)) second_ = other;
    held_ = first_ != nullptr && second_ == other;
  }
  ShardLocks(const ShardLocks&) = delete;
  ShardLocks& operator=(const ShardLocks&) = delete;
  ~ShardLocks() {
    if (second_ != nullptr) second_->unlock();
    if (first_ != nullptr) first_->unlock();
  }

  bool held() const { return held_; }

 private:
  Shard<Guard>* first_ = nullptr;
  Shard<Guard>* second_ = nullptr;
  bool held_;
};

template <typename Guard>
class TableStore : public CounterStore, private StoreAdmin {
 public:
  [[gnu::flatten, gnu::hot]] Receipt charge(const Charge& charge) noexcept override {
    Receipt receipt;
    if (ABSL_PREDICT_FALSE(!is_usual(charge) || !charge_usual(charge, receipt))) {
      charge_any(charge, receipt);
    }
    if (Guard::kShared) {
      for (AllowanceState& state : receipt.states) state.bucket.updated -= time_offset_;
    }
    return receipt;
  }

  bool may_wait() const noexcept final { return false; }

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      const Claim& claim = charge.claims[i];
      const bool overflowed = i == 0 && receipt.overflowed;
      const Key owner = overflowed ? overflow_key_ : claim.owner.key;
      Shard<Guard> shard = shard_of(overflowed ? OwnerKind::overflow : claim.owner.kind, owner);
      const ShardLocks<Guard> locks(shard, nullptr, patience_);
      if (!locks.held()) continue;
      ClaimSlots<Guard> slots(shard, claim, owner, charge.domain_key);
      if (i == 0 && charge.meter) Bill<Guard>(shard, charge).refund(slots.main(), back.meter);
      if (i < receipt.states.size())
        slots.refund(receipt.states[i], charge.price, back, table_time(back.now));
    }
  }

  void anticipate(OwnerKind kind, Key owner, Key domain) const noexcept final {
    const SlotKey key = SlotKey::of_counter(owner + domain);
    // Twice, so that each partition's addresses are constants.
    if (kind == OwnerKind::anonymous) return shard_of(OwnerKind::anonymous, owner).prefetch(key);
    shard_of(OwnerKind::consumer, owner).prefetch(key);
  }

  StoreAdmin* admin() noexcept final { return this; }

 protected:
  /// `time_offset` takes a charge's monotonic clock to the table's. `patience` is the longest wait
  /// for a lock that another process holds.
  void attach(TableHead<Guard>& head, Block* blocks, Micros time_offset = 0, Micros patience = 0) {
    head_ = &head;
    blocks_ = blocks;
    time_offset_ = time_offset;
    patience_ = patience;
  }

 private:
  absl::StatusOr<std::vector<Usage>> usage(Month month) final {
    std::vector<Usage> found;
    for (std::uint32_t number = 0; number < head_->partitions[named_partition].shards; ++number) {
      Shard<Guard> shard(*head_, blocks_, named_partition, number);
      const auto list = [&](const Slot& slot) {
        if (slot.kind != SlotKind::meter || slot.meter.month != month.index) return;
        found.push_back(read_meter(shard, slot));
      };
      if (!for_each_slot(shard, [&](Slot& slot) { shard.pay_tab(slot); }) ||
          !for_each_slot(shard, list)) {
        return stuck();
      }
    }
    return found;
  }

  absl::StatusOr<StoreHealth> health() final {
    StoreHealth report = {occupancy(named_partition), occupancy(anonymous_partition),
                          Guard::kShared};
    if (!report.named || !report.anonymous) return stuck();
    return report;
  }

  /// Locks for a block at a time, so that no request waits for the whole walk.
  template <typename Visit>
  bool for_each_slot(Shard<Guard>& shard, Visit visit) const {
    for (std::uint32_t next = 0, end = 1; next < end;) {
      const ShardLocks<Guard> locks(shard, nullptr, patience_);
      if (!locks.held()) return false;
      end = shard.count();
      for (const std::uint32_t stop = std::min(end, next + kSlotsPerBlock); next < stop; ++next) {
        visit(shard.slot(next));
      }
    }
    return true;
  }

  static absl::Status stuck() {
    return absl::UnavailableError("a process holds a lock of the store and does not run");
  }

  std::optional<Occupancy> occupancy(PartitionIndex index) {
    const Partition& partition = head_->partitions[index];
    Occupancy taken = {0, partition.capacity()};
    for (std::uint32_t number = 0; number < partition.shards; ++number) {
      Shard<Guard> shard(*head_, blocks_, index, number);
      const ShardLocks<Guard> locks(shard, nullptr, patience_);
      if (!locks.held()) return std::nullopt;
      taken.used += shard.count();
    }
    return taken;
  }

  Instant table_time(Instant now) const {
    return {now.wall, now.monotonic + (Guard::kShared ? time_offset_ : 0)};
  }

  Shard<Guard> shard_of(OwnerKind kind, Key owner) const {
    const auto index = kind == OwnerKind::anonymous ? anonymous_partition : named_partition;
    const auto mixed = static_cast<std::uint32_t>(owner.high * head_->secret >> 56);
    return {*head_, blocks_, index, mixed & (head_->partitions[index].shards - 1)};
  }

  /// Returns whether that has dealt with the charge.
  bool charge_usual(const Charge& charge, Receipt& receipt) {
    Shard<Guard> shard = shard_of(OwnerKind::consumer, charge.claims[0].owner.key);
    if (Guard::kShared && charge.meter) shard.prefetch(meter_key(charge));
    if (!shard.lock(patience_)) return true;
    const bool done = try_usual_charge(shard, charge, table_time(charge.now).monotonic, receipt);
    shard.unlock();
    return done;
  }

  [[gnu::noinline]] void charge_any(const Charge& charge, Receipt& receipt) {
    const Owner& caller = charge.claims[0].owner;
    if (!try_charge(charge, caller.kind, caller.key, receipt) &&
        caller.kind == OwnerKind::anonymous) {
      receipt.overflowed = try_charge(charge, OwnerKind::overflow, overflow_key_, receipt);
    }
  }

  /// Charges the first claim to `caller`. Returns false if that owner found no room.
  bool try_charge(const Charge& charge, OwnerKind kind, Key caller, Receipt& receipt) {
    Shard<Guard> shard = shard_of(kind, caller);
    if (charge.claims.size() == 1) {
      const ShardLocks<Guard> locks(shard, nullptr, patience_);
      return !locks.held() || apply_one(charge, shard, caller, receipt);
    }
    const Owner& channel = charge.claims[1].owner;
    Shard<Guard> shared = shard_of(channel.kind, channel.key);
    const ShardLocks<Guard> locks(shard, &shared, patience_);
    if (!locks.held()) return true;
    std::array<ClaimSlots<Guard>, 2> slots = {
        {{shard, charge.claims[0], caller, charge.domain_key},
         {shared, charge.claims[1], channel.key, charge.domain_key}}};
    return apply(charge, shard, slots, receipt);
  }

  [[gnu::noinline, gnu::flatten]] bool apply_one(const Charge& charge, Shard<Guard> shard,
                                                 Key caller, Receipt& receipt) {
    std::array<ClaimSlots<Guard>, 1> slots = {
        {{shard, charge.claims[0], caller, charge.domain_key}}};
    return apply(charge, shard, slots, receipt);
  }

  template <std::size_t kClaims>
  bool apply(const Charge& charge, Shard<Guard>& shard,
             std::array<ClaimSlots<Guard>, kClaims>& slots, Receipt& receipt) {
    const Instant now = table_time(charge.now);
    bool fit = true;
    for (std::size_t i = 0; i < kClaims; ++i) {
      slots[i].load(now, receipt.states.emplace_back());
      fit = fit && fits(charge.claims[i].allowance(), receipt.states[i], charge.price);
    }
    fit = fit || charge.intent == Intent::record;
    receipt.status = fit ? ChargeStatus::charged : ChargeStatus::refused;
    if (charge.intent == Intent::read) return true;

    // All room is found before anything is counted.
    const auto is_pinned = [&](const Slot& slot) {
      return std::any_of(slots.begin(), slots.end(),
                         [&](const auto& each) { return each.holds(slot); });
    };
    for (std::size_t i = 0; fit && i < kClaims; ++i) {
      if (slots[i].complete() || slots[i].make_complete(now, is_pinned)) continue;
      receipt = Receipt();
      return i != 0;
    }
    const bool meters = metered(charge, receipt);
    Bill<Guard> bill(shard, charge);
    if (meters && !bill.prepare(slots[0].main(), now, is_pinned)) {
      receipt = Receipt();
      return false;
    }

    for (std::size_t i = 0; i < kClaims; ++i) count(charge, i, fit, slots[i], receipt.states[i]);
    // Last, so that a process that dies on the way has billed nothing.
    if (meters) bill.add();
    return true;
  }

  void count(const Charge& charge, std::size_t claim, bool fit, ClaimSlots<Guard>& slots,
             AllowanceState& state) const {
    if (charge.intent == Intent::record) {
      slots.record(state, charge.price.quota);
    } else if (fit) {
      spend(charge.claims[claim].allowance(), state, charge.price);
      slots.store(state);
    } else if (slots.was_redated(state)) {
      slots.store(state);
    }
    slots.rank_for_eviction(state, charge.price, table_time(charge.now));
  }

  TableHead<Guard>* head_ = nullptr;
  Block* blocks_ = nullptr;
  Micros time_offset_ = 0;
  Micros patience_ = 0;
  const Key overflow_key_ = Owner::overflow().key;
};

}  // namespace tilegate::detail
