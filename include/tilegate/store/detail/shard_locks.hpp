#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {

/// Holds the locks of some shards, which may repeat. Everyone takes them in the same order.
template <typename Guard, std::size_t kShards = 1>
class ShardLocks {
 public:
  ShardLocks(Shard<Guard>& shard, Micros patience) : ShardLocks(std::array{&shard}, patience) {}

  ShardLocks(std::array<Shard<Guard>*, kShards> shards, Micros patience) {
    for (auto next = shards.begin(); held_ && next != shards.end(); ++next) {
      std::iter_swap(next, std::min_element(next, shards.end(), [](const auto* a, const auto* b) {
                       return a->identity() < b->identity();
                     }));
      if (count_ > 0 && locked_[count_ - 1]->identity() == (*next)->identity()) continue;
      held_ = (*next)->lock(patience);
      if (held_) locked_[count_++] = *next;
    }
  }
  ShardLocks(const ShardLocks&) = delete;
  ShardLocks& operator=(const ShardLocks&) = delete;
  ~ShardLocks() {
    while (count_ > 0) locked_[--count_]->unlock();
  }

  bool held() const { return held_; }

 private:
  std::array<Shard<Guard>*, kShards> locked_ = {};
  std::size_t count_ = 0;
  bool held_ = true;
};

}  // namespace tilegate::detail
