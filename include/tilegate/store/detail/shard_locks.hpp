#pragma once

#include <array>
#include <cstddef>

#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {

/// Holds the locks of some shards, which may repeat. Everyone takes them in the same order.
template <typename Guard, std::size_t kMost = 1>
class ShardLocks {
 public:
  ShardLocks(Shard<Guard>& shard, Micros patience) : ShardLocks(&shard, 1, patience) {}

  /// `count` is at most `kMost`.
  ShardLocks(Shard<Guard>* shards, std::size_t count, Micros patience) {
    while (held_ && count_ < kMost) {
      Shard<Guard>* next = nullptr;
      for (Shard<Guard>* each = shards; each != shards + count; ++each) {
        if (count_ > 0 && each->identity() <= locked_[count_ - 1]->identity()) continue;
        if (next == nullptr || each->identity() < next->identity()) next = each;
      }
      if (next == nullptr) return;
      held_ = next->lock(patience);
      if (held_) locked_[count_++] = next;
    }
  }
  ShardLocks(const ShardLocks&) = delete;
  ShardLocks& operator=(const ShardLocks&) = delete;
  ~ShardLocks() {
    while (count_ > 0) locked_[--count_]->unlock();
  }

  bool held() const { return held_; }

 private:
  std::array<Shard<Guard>*, kMost> locked_ = {};
  std::size_t count_ = 0;
  bool held_ = true;
};

}  // namespace tilegate::detail
