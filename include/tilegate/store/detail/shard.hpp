#pragma once

// A hash table of slots, under one lock.

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "tilegate/limits/quota.hpp"
#include "tilegate/store/detail/layout.hpp"

namespace tilegate::detail {

/// Starts to take a cache line from the other cores. On x86 the builtin only shares it, unless the
/// host compiles with `-mprfchw`, and the write then has to ask again.
inline void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// A view of one shard. All but `lock` and `prefetch` need the lock.
///
/// The slots are the truth, and the chains only an index that can be rebuilt from them. A link is
/// checked before it is followed, since a file's bytes may be anything.
template <typename Guard>
class Shard {
 public:
  Shard(const TableView<Guard>& table, PartitionIndex partition, std::uint32_t number)
      : head_(&table.head->shards[partition][number]),
        partition_(&(*table.partitions)[partition]),
        present_(&table.head->partitions[partition]),
        first_chains_(reinterpret_cast<char*>(table.blocks) + number * sizeof(Chains)),
        first_slots_(reinterpret_cast<char*>(table.blocks) +
                     partition_->shards * sizeof(Block::chains) +
                     number * (sizeof(Block) - sizeof(Block::chains)) + sizeof(Block::unused)),
        secret_(table.head->secret),
        evicts_(partition == anonymous_partition) {}

  const ShardHead<Guard>* identity() const { return head_; }
  bool evicts() const { return evicts_; }
  std::uint32_t count() const { return head_->count; }

  /// Fails if the lock is not free in time, or the table has outgrown this view of it.
  bool lock(Micros patience) {
    const Locked locked = head_->guard.lock(patience);
    if constexpr (Guard::kShared) {
      if (locked == Locked::timed_out) return false;
      if (locked == Locked::abandoned) head_->needs_repair = 1;
      if (present_->shard_slots != partition_->shard_slots) {
        unlock();
        return false;
      }
      if (head_->needs_repair != 0) repair();
    }
    return true;
  }
  void unlock() { head_->guard.unlock(); }

  Slot& slot(std::uint32_t index) const {
    return reinterpret_cast<Slot*>(first_slots_ +
                                   row(index / kSlotsPerBlock))[index % kSlotsPerBlock];
  }
  Slot* slot_at(Link link) const { return leads_to_slot(link) ? &slot(link - 1U) : nullptr; }

  /// Starts to load the slot that `find` will read first.
  void prefetch(SlotKey key) const {
    prefetch_to_write(head_);
    const std::uint32_t index = chain_of(key).load(std::memory_order_acquire) - 1U;
    if (index < kMaxRows * kSlotsPerBlock) prefetch_to_write(&slot(index));
  }

  Slot* find(SlotKey key) const { return search(key).slot; }
  Link link_to(SlotKey key) const { return search(key).link; }

  /// Moves the units that a counter has buffered, if any, to their meter.
  void flush_buffer(Slot& counter_slot) const {
    if (evicts_ || counter_slot.kind != SlotKind::counter) return;
    Slot::MeterBuffer& buffer = counter_slot.counter.buffer;
    Slot* meter = buffer.units != 0 ? slot_at(buffer.meter) : nullptr;
    if (meter != nullptr && meter->kind == SlotKind::meter && meter->meter.month == buffer.month) {
      meter->meter.used = add_to_total(meter->meter.used, buffer.units);
    }
    if (buffer.units != 0) buffer.units = 0;
  }

  template <typename Edit>
  void write(Slot& target, Edit edit) {
    head_->guard.write(target, edit);
  }

  /// Tells the search for a counter to evict how little one has spent.
  void note_spent(int spent) { head_->least_spent = std::min(head_->least_spent, spent); }

  /// Adds a slot whose key is absent, or returns null if there is no room. It reuses no slot for
  /// which `is_pinned(slot)`.
  template <typename IsPinned>
  [[gnu::noinline]] Slot* insert(const Slot& content, Instant now, IsPinned is_pinned) {
    // Looking at two slots for each that is added keeps idle ones to a fraction of the rest.
    Link link = next_idle(2, now, is_pinned);
    const bool appends = link == 0 && head_->count < partition_->shard_slots;
    if (appends) link = static_cast<Link>(head_->count + 1);
    if (link == 0) link = make_room(now, is_pinned);
    if (link == 0) return nullptr;

    Slot& target = slot(link - 1U);
    if (!appends) {
      flush_buffer(target);
      unlink(link);
    }
    write(target, [&](Slot& written) { written = content; });
    if (appends) head_->count = link;
    push(link);
    if (const std::uint32_t kind = content.key_high % 2; wants_more_chains(kind)) {
      rebuild_chains(kind);
    }
    return &target;
  }

  /// Makes the shard whole after its holder died.
  [[gnu::noinline]] void repair() {
    for (std::uint32_t i = 0; i < head_->count; ++i) head_->guard.undo_if_torn(slot(i));
    head_->guard.forget_undo();
    // A slot that was written but not yet counted must not come back with `rebuild`.
    if (head_->count < partition_->shard_slots) slot(head_->count).kind = SlotKind::vacant;
    rebuild_chains(0);
    rebuild_chains(1);
    head_->needs_repair = 0;
  }

  /// Makes the shard whole from its slots alone, when its pages may be of different ages.
  void rebuild(Instant now) {
    head_->count = head_->hand = head_->last_found = 0;
    head_->full_at = head_->chain_masks[0] = head_->chain_masks[1] = 0;
    head_->least_spent = 0;
    for (std::uint32_t i = 0; i < partition_->shard_slots; ++i) {
      Slot& each = slot(i);
      head_->guard.undo_if_torn(each);
      each.bring_into_range(now);
      if (each.kind == SlotKind::meter) each.meter.may_lack_label = 1;
      if (each.kind != SlotKind::vacant) head_->count = static_cast<Link>(i + 1);
    }
    head_->guard.forget_undo();
    rebuild_chains(0);
    rebuild_chains(1);
  }

  /// Whether its numbers keep every access within the table.
  bool plausible() const {
    return head_->count <= partition_->shard_slots && head_->chain_masks[0] < chain_room() &&
           head_->chain_masks[1] < chain_room();
  }

 private:
  struct Found {
    Slot* slot = nullptr;
    Link link = 0;
  };

  Found search(SlotKey key) const {
    Link link = chain_of(key).load(std::memory_order_relaxed);
    for (std::uint32_t steps = head_->count; leads_to_slot(link) && steps > 0; --steps) {
      Slot& candidate = slot(link - 1U);
      if (candidate.key_low == key.low && candidate.key_high == key.high) return {&candidate, link};
      link = candidate.next;
    }
    return {};
  }

  /// Where a row begins, in bytes.
  std::size_t row(std::uint32_t number) const { return partition_->rows[number] * sizeof(Block); }

  bool leads_to_slot(Link link) const { return link - 1U < head_->count; }

  std::uint32_t chain_room() const {
    return Partition::rows_for(partition_->shard_slots) * kChainsPerBlock;
  }

  std::uint32_t chain_mask(std::uint32_t kind) const {
    return head_->chain_masks[kind].load(std::memory_order_acquire);
  }

  std::atomic<Link>& chain(std::uint32_t kind, std::uint32_t index) const {
    auto* const chains = reinterpret_cast<Chains*>(first_chains_ + row(index / kChainsPerBlock));
    return chains[std::size_t{kind} * partition_->shards][index % kChainsPerBlock];
  }

  std::atomic<Link>& chain_of(SlotKey key) const {
    const std::uint32_t kind = key.high % 2;
    return chain(kind, static_cast<std::uint32_t>(key.high * secret_ >> 40) & chain_mask(kind));
  }

  void push(Link link) {
    Slot& added = slot(link - 1U);
    std::atomic<Link>& first = chain_of(added.key());
    added.next = first.load(std::memory_order_relaxed);
    first.store(link, std::memory_order_release);
    ++head_->chained[added.key_high % 2];
  }

  void unlink(Link link) {
    const Slot& removed = slot(link - 1U);
    if (removed.kind == SlotKind::vacant) return;
    --head_->chained[removed.key_high % 2];
    std::atomic<Link>& first = chain_of(removed.key());
    if (first == link) return first.store(removed.next, std::memory_order_release);
    Slot* before = slot_at(first);
    for (std::uint32_t steps = head_->count; before != nullptr && steps > 0; --steps) {
      if (before->next == link) before->next = removed.next;
      before = slot_at(before->next);
    }
  }

  /// Four chains to a slot where there is room, so that few searches pass another slot.
  bool wants_more_chains(std::uint32_t kind) const {
    const std::uint32_t chains = chain_mask(kind) + 1;
    return 4U * head_->chained[kind] > chains && 2 * chains <= chain_room();
  }

  void rebuild_chains(std::uint32_t kind) {
    const auto belongs = [&](const Slot& each) {
      return each.kind != SlotKind::vacant && each.key_high % 2 == kind;
    };
    head_->chained[kind] = 0;
    for (std::uint32_t i = 0; i < head_->count; ++i) {
      if (belongs(slot(i))) ++head_->chained[kind];
    }
    while (wants_more_chains(kind)) head_->chain_masks[kind] = 2 * chain_mask(kind) + 1;
    for (std::uint32_t i = 0; i <= chain_mask(kind); ++i) {
      chain(kind, i).store(0, std::memory_order_relaxed);
    }
    head_->chained[kind] = 0;
    for (std::uint32_t i = 0; i < head_->count; ++i) {
      if (belongs(slot(i))) push(static_cast<Link>(i + 1));
    }
  }

  Link advance_hand() {
    head_->hand = head_->hand < head_->count ? static_cast<Link>(head_->hand + 1) : Link{1};
    return head_->hand;
  }

  template <typename IsPinned>
  Link next_idle(std::uint32_t tries, Instant now, IsPinned is_pinned) {
    for (tries = std::min(tries, count()); tries > 0; --tries) {
      const Link link = advance_hand();
      if (slot(link - 1U).idle(now) && !is_pinned(slot(link - 1U))) return link;
    }
    return 0;
  }

  /// In a flood the search ends at the next slot, which has spent as little as any.
  template <typename IsPinned>
  Link next_least_spent(Instant now, IsPinned is_pinned) {
    constexpr std::uint32_t kLongSearch = 64;
    const auto spent_by = [&](Link link) {
      const Slot* candidate = slot_at(link);
      return candidate == nullptr || is_pinned(*candidate) ? Slot::kThrottled
                                                           : candidate->spent(now);
    };
    // Where all others have spent more than the flood does, its last newcomer is the one to go.
    const auto second = static_cast<std::uint32_t>(now.unix_seconds());
    if (head_->found_at == second && spent_by(head_->last_found) <= head_->least_spent) {
      return head_->last_found;
    }
    Link best = 0;
    int least = Slot::kThrottled;
    std::uint32_t tried = 0;
    for (; tried < head_->count && least > head_->least_spent; ++tried) {
      const Link link = advance_hand();
      if (const int spent = spent_by(link); spent < least) {
        best = link;
        least = spent;
      }
    }
    if (best != 0) head_->least_spent = std::max(head_->least_spent, least);
    head_->last_found = tried > kLongSearch ? best : Link{0};
    head_->found_at = second;
    return best;
  }

  template <typename IsPinned>
  Link make_room(Instant now, IsPinned is_pinned) {
    // A search that fails has read the whole shard, which once a second is enough.
    const auto second = static_cast<std::uint32_t>(now.unix_seconds());
    if (head_->full_at == second && second != 0) return 0;
    const Link link =
        evicts_ ? next_least_spent(now, is_pinned) : next_idle(head_->count, now, is_pinned);
    if (link == 0) head_->full_at = second;
    return link;
  }

  ShardHead<Guard>* head_;
  const Partition* partition_;
  const Partition* present_;  // The same in the table's head.
  char* first_chains_;        // Where they would be in a row that began the table.
  char* first_slots_;
  std::uint64_t secret_;
  bool evicts_;
};

}  // namespace tilegate::detail
