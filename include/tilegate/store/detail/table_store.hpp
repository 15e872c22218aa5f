#pragma once

// A counter store on a table that lies in memory or in a mapped file.

#include <absl/types/span.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "tilegate/store/counter_store.hpp"
#include "tilegate/store/detail/claim_slots.hpp"
#include "tilegate/store/detail/fast_path.hpp"
#include "tilegate/store/detail/meter_slots.hpp"
#include "tilegate/store/detail/shard_locks.hpp"

namespace tilegate::detail {

template <typename Guard>
class TableStore : public CounterStore, private StoreAdmin {
 public:
  [[gnu::flatten, gnu::hot]] Receipt charge(const Charge& charge) noexcept override {
    Receipt receipt;
    if (ABSL_PREDICT_FALSE(!fits_fast_path(charge) || !charge_by_fast_path(charge, receipt))) {
      charge_any(charge, receipt);
    }
    if (Guard::kShared) {
      for (AllowanceState& state : receipt.states) state.bucket.updated -= time_offset_;
    }
    return receipt;
  }

  bool may_wait() const noexcept final { return false; }
  std::size_t max_claims() const noexcept final { return kMaxClaims; }

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    for (std::size_t i = 0; i < charge.claims.size(); ++i) refund_claim(charge, receipt, back, i);
  }

  /// Returns false, and has changed nothing, if the claim's shard cannot be locked.
  bool refund_claim(const Charge& charge, const Receipt& receipt, const Refund& back,
                    std::size_t i) noexcept {
    const Claim& claim = charge.claims[i];
    const Owner& payer = payer_of(claim, receipt);
    Shard<Guard> shard = shard_of(payer.kind, payer.key);
    const ShardLocks<Guard> locks(shard, patience_);
    if (!locks.held()) return false;
    ClaimSlots<Guard> slots(shard, claim, payer.key, charge.domain_key);
    if (i == 0 && charge.meter) Bill<Guard>(shard, charge).refund(slots.main(), back.meter);
    if (i < receipt.states.size()) {
      slots.refund(receipt.states[i], charge.price, back, table_time(back.now));
    }
    return true;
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
  void attach(const TableView<Guard>& table, Micros time_offset = 0, Micros patience = 0) {
    table_ = table;
    time_offset_ = time_offset;
    patience_ = patience;
  }

  /// Hears of a charge that failed for want of room, once no lock is held.
  virtual void on_full(const Charge& charge, Receipt& receipt) noexcept = 0;

  const TableView<Guard>& table() const { return table_; }

  Instant table_time(Instant now) const {
    return {now.wall, now.monotonic + (Guard::kShared ? time_offset_ : 0)};
  }

  /// How many slots are in use; none if the shard cannot be locked.
  std::optional<std::uint32_t> count_of(Shard<Guard>& shard) const {
    const ShardLocks<Guard> locks(shard, patience_);
    return locks.held() ? std::optional(shard.count()) : std::nullopt;
  }

  /// Locks for a block at a time, so that no request waits for the whole walk.
  template <typename Visit>
  bool for_each_slot(Shard<Guard>& shard, Visit visit) const {
    for (std::uint32_t next = 0, end = 1; next < end;) {
      const ShardLocks<Guard> locks(shard, patience_);
      if (!locks.held()) return false;
      end = shard.count();
      for (const std::uint32_t stop = std::min(end, next + kSlotsPerBlock); next < stop; ++next) {
        visit(shard.slot(next));
      }
    }
    return true;
  }

 private:
  enum class Room : std::uint8_t { enough, none_for_anonymous, none_for_named };

  const Partition& partition(PartitionIndex index) const { return (*table_.partitions)[index]; }

  absl::StatusOr<std::vector<Usage>> usage(Month month) final {
    std::vector<Usage> found;
    for (std::uint32_t number = 0; number < partition(named_partition).shards; ++number) {
      Shard<Guard> shard(table_, named_partition, number);
      const auto list = [&](const Slot& slot) {
        if (slot.kind != SlotKind::meter || slot.meter.month != month.index) return;
        found.push_back(read_meter(shard, slot));
      };
      if (!for_each_slot(shard, [&](Slot& slot) { shard.flush_buffer(slot); }) ||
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

  static absl::Status stuck() {
    return absl::UnavailableError("a process holds a lock of the store and does not run");
  }

  std::optional<Occupancy> occupancy(PartitionIndex index) {
    Occupancy taken = {0, partition(index).capacity()};
    for (std::uint32_t number = 0; number < partition(index).shards; ++number) {
      Shard<Guard> shard(table_, index, number);
      const std::optional<std::uint32_t> count = count_of(shard);
      if (!count) return std::nullopt;
      taken.used += *count;
    }
    return taken;
  }

  Shard<Guard> shard_of(OwnerKind kind, Key owner) const {
    const auto index = kind == OwnerKind::anonymous ? anonymous_partition : named_partition;
    const auto mixed = static_cast<std::uint32_t>(owner.high * table_.head->secret >> 56);
    return {table_, index, mixed & (partition(index).shards - 1)};
  }

  /// Returns whether that has dealt with the charge.
  bool charge_by_fast_path(const Charge& charge, Receipt& receipt) {
    Shard<Guard> shard = shard_of(OwnerKind::consumer, charge.claims[0].owner.key);
    if (Guard::kShared && charge.meter) shard.prefetch(meter_key(charge));
    if (!shard.lock(patience_)) return true;
    const bool done = !(charge.unlisted && has_anothers_bill(charge)) &&
                      try_fast_charge(shard, charge, table_time(charge.now).monotonic, receipt);
    shard.unlock();
    return done;
  }

  /// Takes no shard, since the fast path would then have to keep its own in memory.
  [[gnu::noinline]] bool has_anothers_bill(const Charge& charge) const {
    return is_anothers_bill(shard_of(OwnerKind::consumer, charge.claims[0].owner.key), charge);
  }

  const Owner& payer_of(const Claim& claim, const Receipt& receipt) const {
    return went_to_overflow(claim, receipt) ? overflow_ : claim.owner;
  }

  [[gnu::noinline]] void charge_any(const Charge& charge, Receipt& receipt) {
    Room room = try_charge(charge, receipt);
    if (room == Room::none_for_anonymous) {
      receipt.overflowed = true;
      room = try_charge(charge, receipt);
    }
    if (room != Room::enough) on_full(charge, receipt);
  }

  /// The receipt is blank but for `overflowed`.
  Room try_charge(const Charge& charge, Receipt& receipt) {
    return charge.claims.size() == 1 ? try_one_claim(charge, receipt)
                                     : try_several_claims(charge, receipt);
  }

  [[gnu::noinline, gnu::flatten]] Room try_one_claim(const Charge& charge, Receipt& receipt) {
    return try_claims<1>(charge, receipt);
  }

  [[gnu::noinline, gnu::flatten]] Room try_several_claims(const Charge& charge, Receipt& receipt) {
    return try_claims<kMaxClaims>(charge, receipt);
  }

  template <std::size_t kMost>
  Room try_claims(const Charge& charge, Receipt& receipt) {
    const std::size_t claims = kMost == 1 ? 1 : charge.claims.size();
    InlineList<Shard<Guard>, kMost> shards;
    for (std::size_t i = 0; i < claims; ++i) {
      const Owner& payer = payer_of(charge.claims[i], receipt);
      shards.push_back(shard_of(payer.kind, payer.key));
    }
    const ShardLocks<Guard, kMost> locks(shards.begin(), claims, patience_);
    if (!locks.held()) return Room::enough;
    InlineList<ClaimSlots<Guard>, kMost> slots;
    for (std::size_t i = 0; i < claims; ++i) {
      const Claim& claim = charge.claims[i];
      slots.emplace_back(shards[i], claim, payer_of(claim, receipt).key, charge.domain_key);
    }
    return apply(charge, shards[0], {slots.begin(), claims}, receipt);
  }

  Room apply(const Charge& charge, Shard<Guard>& shard, absl::Span<ClaimSlots<Guard>> slots,
             Receipt& receipt) {
    if (charge.unlisted && is_anothers_bill(shard, charge)) {
      receipt.status = ChargeStatus::refused;
      receipt.retry_after = kDay;
      return Room::enough;
    }
    const Instant now = table_time(charge.now);
    bool fit = true;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      slots[i].load(now, receipt.states.emplace_back());
      fit = fit &&
            fits(charge.claims[i].allowance(), receipt.states[i], charge.price, charge.max_wait);
    }
    if (fit) receipt.wait = reservation_wait(charge, receipt);
    fit = fit || charge.intent == Intent::record;
    receipt.status = fit ? ChargeStatus::charged : ChargeStatus::refused;
    if (charge.intent == Intent::read) return Room::enough;

    // All room is found before anything is counted.
    const auto is_pinned = [&](const Slot& slot) {
      return std::any_of(slots.begin(), slots.end(),
                         [&](const auto& each) { return each.holds(slot); });
    };
    for (std::size_t i = 0; fit && i < slots.size(); ++i) {
      if (slots[i].complete() || slots[i].make_complete(now, is_pinned)) continue;
      const bool is_anonymous = payer_of(charge.claims[i], receipt).kind == OwnerKind::anonymous;
      receipt = Receipt();
      return is_anonymous ? Room::none_for_anonymous : Room::none_for_named;
    }
    const bool meters = metered(charge, receipt);
    Bill<Guard> bill(shard, charge);
    if (meters && !bill.prepare(slots[0].main(), now, is_pinned)) {
      receipt = Receipt();
      return Room::none_for_named;
    }

    for (std::size_t i = 0; i < slots.size(); ++i)
      count(charge, i, fit, slots[i], receipt.states[i]);
    // Last, so that a process that dies on the way has billed nothing.
    if (meters) bill.add();
    return Room::enough;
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

  TableView<Guard> table_;
  Micros time_offset_ = 0;
  Micros patience_ = 0;
  const Owner overflow_ = Owner::overflow();
};

}  // namespace tilegate::detail
