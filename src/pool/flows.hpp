#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "pool/index_list.hpp"
#include "pool/job.hpp"

namespace tilegate::pool {

/// A pool, a consumer, a network or a visitor. Its counts include all the flows below it.
struct Flow {
  std::uint64_t key;
  Index next_with_hash;
  Links links;  ///< In its parent's `backlogged` list, or else, without tickets, among the idle.

  std::uint32_t tickets;
  std::uint32_t running;
  std::uint32_t queued;
  std::uint32_t queued_short;
  Micros queued_work;  ///< The sum of the estimates.

  // As a child.
  std::uint32_t max_running;
  double share;
  double used;  ///< Microseconds of slot time, divided by `share`. Only differences matter.

  // As a parent.
  List backlogged;  ///< The children that have something queued.
  std::uint32_t backlogged_count;
  double floor;       ///< What a child that has used nothing lately counts as having `used`.
  Micros idle_since;  ///< When its queue last became empty.

  // As a visitor.
  std::array<List, 2> queue;  ///< Its short and its long jobs, in order of arrival.
  std::uint32_t overrunning;  ///< Running jobs that were taken for short, and are not.
};

/// Finds flows by their keys. One that has no tickets is remembered until its room is needed.
template <std::size_t kCapacity>
class Flows : public Table<Flow, kCapacity> {
 public:
  void clear() {
    Table<Flow, kCapacity>::clear();
    idle_ = {};
    by_hash_ = {};
  }

  /// Counts a ticket of a flow, which is made if need be. Not all flows may have tickets.
  Index acquire(std::uint64_t key, Micros now) {
    Index index = *link_to(key);
    if (index == 0) {
      if (this->is_full()) forget(idle_.first);
      index = *link_to(key) = this->add();
      (*this)[index].key = key;
      (*this)[index].idle_since = now;
    } else if ((*this)[index].tickets == 0) {
      this->unlink(idle_, index);
    }
    ++(*this)[index].tickets;
    return index;
  }

  /// Release a child before its parent. It is then forgotten first too, as it must be, since its
  /// `used` means nothing without the parent's `floor`.
  void release(Index index) {
    if (--(*this)[index].tickets == 0) this->append(idle_, index);
  }

 private:
  /// The link that holds the flow's index, or the empty one where it belongs.
  Index* link_to(std::uint64_t key) {
    Index* link = &by_hash_[key % by_hash_.size()];
    while (*link != 0 && (*this)[*link].key != key) link = &(*this)[*link].next_with_hash;
    return link;
  }

  void forget(Index index) {
    *link_to((*this)[index].key) = (*this)[index].next_with_hash;
    this->unlink(idle_, index);
    this->remove(index);
  }

  List idle_;  // From the one that has been idle longest.
  std::array<Index, 32'768> by_hash_;
};

}  // namespace tilegate::pool
