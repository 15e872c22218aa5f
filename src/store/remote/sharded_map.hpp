#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <cstddef>

#include "store/mutex.hpp"
#include "tilegate/limits/key.hpp"

namespace tilegate::remote {

/// A map from keys, in parts that are locked one by one. Values stay where they are until erased.
template <typename Value>
class ShardedMap {
 public:
  static constexpr std::size_t kShards = 64;

  struct Hash {
    std::size_t operator()(Key key) const noexcept { return key.low; }
  };

  struct alignas(64) Shard {
    detail::Mutex mutex;
    absl::node_hash_map<Key, Value, Hash> values ABSL_GUARDED_BY(mutex);

    Value* find(Key key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
      const auto found = values.find(key);
      return found != values.end() ? &found->second : nullptr;
    }
  };

  static std::size_t index_of(Key key) { return key.high % kShards; }
  Shard& shard_of(Key key) { return shards_[index_of(key)]; }

  auto begin() { return shards_.begin(); }
  auto end() { return shards_.end(); }

 private:
  std::array<Shard, kShards> shards_;
};

}  // namespace tilegate::remote
