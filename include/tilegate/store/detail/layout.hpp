#pragma once

// Where a table's slots lie. All-zero bytes are an empty table, and nothing here is a pointer, so
// the same layout serves in memory and in a file that several processes map.
//
// A table has two partitions, named and anonymous. A partition has up to 256 shards, each with its
// own lock. A shard fills its slots in order, so memory is touched only as it is needed. Slots come
// in blocks, and a row is one block for each shard: capacity grows by appending rows, and no slot
// ever moves.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>

#include "tilegate/store/detail/slot.hpp"

namespace tilegate::detail {

inline constexpr std::uint32_t kSlotsPerBlock = 64;
inline constexpr std::uint32_t kMaxRows = 1023;  // A link must be able to name every slot.
inline constexpr std::uint32_t kMaxShards = 256;
inline constexpr std::uint64_t kMaxCapacity = 16'000'000;

static_assert(kMaxCapacity <= std::uint64_t{kMaxShards} * kMaxRows * kSlotsPerBlock);

inline constexpr std::uint32_t kChainsPerBlock = 128;

using Chains = std::array<std::atomic<Link>, kChainsPerBlock>;  // Atomic for a prefetch's sake.

/// One shard's share of a row. A row keeps like parts together, in the order of these members, so
/// that the chains which every charge reads lie on few pages.
struct Block {
  std::array<Chains, 2> chains;  ///< Those of counters, then those of meters and labels.
  /// Makes the rest an odd number of cache lines, so that like slots fall on all sets of a cache.
  std::array<char, 64> unused;
  std::array<Slot, kSlotsPerBlock> slots;
};

struct Partition {
  std::uint32_t shards;                      ///< A power of two, fixed at creation.
  std::atomic<std::uint32_t> shard_slots;    ///< Each shard's capacity. It only grows.
  std::array<std::uint32_t, kMaxRows> rows;  ///< Each row's first block.

  static constexpr std::uint32_t rows_for(std::uint32_t slots) {
    return (slots + kSlotsPerBlock - 1) / kSlotsPerBlock;
  }

  /// An owner's slots share a shard, so shards must be large enough to fill evenly.
  static constexpr std::uint32_t shards_for(std::uint64_t capacity) {
    std::uint32_t count = 1;
    while (count < kMaxShards && capacity / count >= 2048) count *= 2;
    return count;
  }

  std::uint64_t capacity() const { return std::uint64_t{shards} * shard_slots; }
  std::uint64_t max_capacity() const { return std::uint64_t{shards} * kMaxRows * kSlotsPerBlock; }

  /// The number of the block after its last.
  std::uint64_t end() const {
    return shard_slots == 0 ? 0 : std::uint64_t{rows[rows_for(shard_slots) - 1]} + shards;
  }

  /// Lays out the rows that a capacity of at most `max_capacity()` adds, from block `first` on.
  /// Returns the block after them. Nobody uses them until `raise_to`.
  std::uint64_t add_rows(std::uint64_t wanted, std::uint64_t first) {
    for (std::uint32_t row = rows_for(shard_slots); row < rows_for(slots_for(wanted)); ++row) {
      rows[row] = static_cast<std::uint32_t>(first);
      first += shards;
    }
    return first;
  }

  /// Takes the present capacity and rows of one that another process may be growing.
  void copy_from(const Partition& other) {
    shards = other.shards;
    shard_slots = other.shard_slots.load();
    std::copy_n(other.rows.begin(), rows_for(shard_slots), rows.begin());
  }

  void raise_to(std::uint64_t wanted) { shard_slots = slots_for(wanted); }

 private:
  std::uint32_t slots_for(std::uint64_t wanted) const {
    return std::max(static_cast<std::uint32_t>((wanted + shards - 1) / shards), shard_slots.load());
  }
};

/// How taking a shard's lock went.
enum class Locked : std::uint8_t {
  clean,
  abandoned,  ///< Taken from a holder that died.
  timed_out,  ///< Not taken.
};

/// `Guard` is a lock that also wraps each write to a slot, so that it can undo one that a holder's
/// death cut short. `ThreadGuard` shows its methods.
template <typename Guard>
struct alignas(64) ShardHead {
  /// For each kind of chain, how many are in use, less one.
  std::array<std::atomic<std::uint32_t>, 2> chain_masks;
  std::array<Link, 2> chained;  ///< For each kind of chain, how many slots it holds.
  Link count;                   ///< Slots in use: the first so many.
  Link hand;                    ///< Where the search for a slot to reuse goes on.
  std::uint32_t full_at;        ///< The Unix second in which a search last found none.
  std::int32_t least_spent;     ///< What no anonymous counter had spent less than when written.
  std::uint32_t found_at;       ///< The Unix second of the last search for a counter to evict.
  Link last_found;              ///< What that found, if it was long.
  Guard guard;
  std::uint8_t needs_repair;  ///< A holder has died, and nobody has mended the shard since.
};

using Partitions = std::array<Partition, 2>;

enum PartitionIndex : std::uint8_t { named_partition, anonymous_partition };

inline std::uint64_t random_secret() {
  std::random_device random;
  return std::uint64_t{random()} << 32 | random() | 1;
}

template <typename Guard>
struct TableHead {
  /// Random and odd. It mixes keys, so that nobody can aim names at one shard or chain.
  std::uint64_t secret;
  Partitions partitions;
  std::array<std::array<ShardHead<Guard>, kMaxShards>, 2> shards;
};

/// A table as one process has it in memory.
template <typename Guard>
struct TableView {
  TableHead<Guard>* head = nullptr;
  Block* blocks = nullptr;
  /// As far as `blocks` reaches. Those in a file's head may have grown since it was mapped.
  const Partitions* partitions = nullptr;
};

}  // namespace tilegate::detail
