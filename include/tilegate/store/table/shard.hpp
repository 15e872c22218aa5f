#pragma once

// A hash table of slots, under one lock.

#include <algorithm>
#include <cstdint>

#include "tilegate/store/table/layout.hpp"

namespace tilegate::detail {

/// A view of one shard. All but `lock` need the lock.
///
/// The slots are the truth, and the chains only an index that can be rebuilt from them. A link is
/// checked before it is followed, since a file's bytes may be anything.
template <typename Guard>
class Shard {
 public:
  Shard(TableHead<Guard>& table, Block* blocks, PartitionIndex partition, std::uint32_t number)
      : head_(&table.shards[partition][number]),
        partition_(&table.partitions[partition]),
        blocks_(blocks + number),
        secret_(table.secret),
        evicts_(partition == anonymous_partition) {}

  const ShardHead<Guard>* identity() const { return head_; }
  bool evicts() const { return evicts_; }
  std::uint32_t count() const { return head_->count; }

  /// Returns whether it got the lock in time.
  bool lock(Micros patience) {
    const Locked locked = head_->guard.lock(patience);
    if (locked == Locked::abandoned) repair();
    return locked != Locked::timed_out;
  }
  void unlock() { head_->guard.unlock(); }

  Slot& slot(std::uint32_t index) const {
    return blocks_[partition_->rows[index / kSlotsPerBlock]].slots[index % kSlotsPerBlock];
  }

  Slot* find(SlotKey key) const {
    std::uint32_t link = chain_of(key);
    for (std::uint32_t steps = head_->count; leads_to_slot(link) && steps > 0; --steps) {
      Slot& candidate = slot(link - 1);
      if (candidate.key_low == key.low && candidate.key_high == key.high) return &candidate;
      link = candidate.next;
    }
    return nullptr;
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
  Slot* insert(const Slot& content, Instant now, IsPinned is_pinned) {
    // Looking at two slots for each that is added keeps idle ones to a fraction of the rest.
    std::uint32_t link = next_idle(2, now, is_pinned);
    const bool appends = link == 0 && head_->count < partition_->shard_slots;
    if (appends) link = head_->count + 1;
    if (link == 0) link = make_room(now, is_pinned);
    if (link == 0) return nullptr;

    Slot& target = slot(link - 1);
    if (!appends) unlink(link);
    write(target, [&](Slot& written) { written = content; });
    if (appends) ++head_->count;
    push(link);
    if (wants_more_chains()) rebuild_chains();
    return &target;
  }

  /// Makes the shard whole after its holder died.
  void repair() {
    for (std::uint32_t i = 0; i < head_->count; ++i) head_->guard.undo_if_torn(slot(i));
    head_->guard.forget_undo();
    rebuild_chains();
  }

  /// Makes the shard whole from its slots alone, when its pages may be of different ages. No
  /// bucket stays dated after `now`.
  void rebuild(Instant now) {
    head_->count = head_->hand = head_->full_at = head_->chain_mask = 0;
    head_->least_spent = 0;
    for (std::uint32_t i = 0; i < partition_->shard_slots; ++i) {
      Slot& each = slot(i);
      if (each.kind != SlotKind::vacant) head_->count = i + 1;
      if (each.kind == SlotKind::counter && each.counter.updated > now.monotonic) {
        each.counter.updated = now.monotonic;
      }
    }
    rebuild_chains();
  }

  /// Whether its numbers keep every access within the table.
  bool plausible() const {
    return head_->count <= partition_->shard_slots && head_->chain_mask < chain_room();
  }

 private:
  bool leads_to_slot(std::uint32_t link) const { return link - 1 < head_->count; }

  std::uint32_t chain_room() const {
    return Partition::rows_for(partition_->shard_slots) * kChainsPerBlock;
  }

  std::uint32_t& chain(std::uint32_t index) const {
    return blocks_[partition_->rows[index / kChainsPerBlock]].chains[index % kChainsPerBlock];
  }

  std::uint32_t& chain_of(SlotKey key) const {
    return chain(static_cast<std::uint32_t>(key.low * secret_ >> 40) & head_->chain_mask);
  }

  void push(std::uint32_t link) {
    Slot& added = slot(link - 1);
    std::uint32_t& first = chain_of(added.key());
    added.next = first;
    first = link;
  }

  void unlink(std::uint32_t link) {
    const Slot& removed = slot(link - 1);
    std::uint32_t* place = &chain_of(removed.key());
    for (std::uint32_t steps = head_->count; leads_to_slot(*place) && steps > 0; --steps) {
      if (*place == link) {
        *place = removed.next;
        return;
      }
      place = &slot(*place - 1).next;
    }
  }

  bool wants_more_chains() const {
    const std::uint32_t chains = head_->chain_mask + 1;
    return 2 * head_->count > chains && 2 * chains <= chain_room();
  }

  void rebuild_chains() {
    while (wants_more_chains()) head_->chain_mask = 2 * head_->chain_mask + 1;
    for (std::uint32_t i = 0; i <= head_->chain_mask; ++i) chain(i) = 0;
    for (std::uint32_t i = 0; i < head_->count; ++i) {
      if (slot(i).kind != SlotKind::vacant) push(i + 1);
    }
  }

  std::uint32_t advance_hand() {
    head_->hand = head_->hand < head_->count ? head_->hand + 1 : 1;
    return head_->hand;
  }

  template <typename IsPinned>
  std::uint32_t next_idle(std::uint32_t tries, Instant now, IsPinned is_pinned) {
    for (tries = std::min(tries, head_->count); tries > 0; --tries) {
      const std::uint32_t link = advance_hand();
      if (slot(link - 1).idle(now) && !is_pinned(slot(link - 1))) return link;
    }
    return 0;
  }

  /// In a flood the search ends at the next slot, which has spent as little as any.
  template <typename IsPinned>
  std::uint32_t next_least_spent(Instant now, IsPinned is_pinned) {
    std::uint32_t best = 0;
    int least = Slot::kThrottled;
    for (std::uint32_t tries = head_->count; tries > 0; --tries) {
      const std::uint32_t link = advance_hand();
      const int spent = slot(link - 1).spent(now);
      if (spent >= least || is_pinned(slot(link - 1))) continue;
      if (spent <= head_->least_spent) return link;
      best = link;
      least = spent;
    }
    if (best != 0) head_->least_spent = least;
    return best;
  }

  template <typename IsPinned>
  std::uint32_t make_room(Instant now, IsPinned is_pinned) {
    // A search that fails has read the whole shard, which once a second is enough.
    const auto second = static_cast<std::uint32_t>(now.unix_seconds());
    if (head_->full_at == second && second != 0) return 0;
    const std::uint32_t link =
        evicts_ ? next_least_spent(now, is_pinned) : next_idle(head_->count, now, is_pinned);
    if (link == 0) head_->full_at = second;
    return link;
  }

  ShardHead<Guard>* head_;
  const Partition* partition_;
  Block* blocks_;
  std::uint64_t secret_;
  bool evicts_;
};

}  // namespace tilegate::detail
