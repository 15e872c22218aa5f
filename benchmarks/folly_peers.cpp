#include "folly_peers.hpp"

#include <folly/TokenBucket.h>
#include <folly/concurrency/ConcurrentHashMap.h>
#include <folly/container/F14Map.h>
#include <folly/container/HeterogeneousAccess.h>

#include <array>
#include <mutex>

#include "workload.hpp"

namespace tilegate::bench {
namespace {

class FollyLimiter {
 public:
  bool admit(std::string_view name, double cost) {
    auto found = buckets_.find(name);
    if (found == buckets_.cend()) {
      auto bucket = std::make_unique<folly::TokenBucket>(kRate, kBurst, kFullSince);
      found = buckets_.try_emplace(std::string(name), std::move(bucket)).first;
    }
    return found->second->consume(cost);
  }

  static constexpr double kFullSince = -1.0 * kBurst / kRate;

 private:
  folly::ConcurrentHashMap<std::string, std::unique_ptr<folly::TokenBucket>,
                           folly::HeterogeneousAccessHash<std::string>,
                           folly::HeterogeneousAccessEqualTo<std::string>>
      buckets_;
};

class TunedFollyLimiter {
 public:
  bool admit(std::string_view name, double cost) {
    const std::size_t hash = folly::HeterogeneousAccessHash<std::string>()(name);
    Shard& shard = shards_[hash >> 32 & 63];
    const folly::F14HashToken token = shard.buckets.prehash(name, hash);
    shard.buckets.prefetch(token);
    const double now = Bucket::defaultClockNow();
    const std::lock_guard guard(shard.mutex);
    auto found = shard.buckets.find(token, name);
    if (found == shard.buckets.end()) {
      found = shard.buckets.try_emplace(name, FollyLimiter::kFullSince).first;
    }
    return found->second.consume(cost, kRate, kBurst, now);
  }

 private:
  struct Unpadded : folly::TokenBucketPolicyDefault {
    using align = std::integral_constant<std::size_t, 0>;
  };
  using Bucket = folly::BasicDynamicTokenBucket<Unpadded>;
  static_assert(sizeof(Bucket) == 8);

  struct alignas(64) Shard {
    std::mutex mutex;
    folly::F14FastMap<std::string, Bucket> buckets;
  };

  std::array<Shard, 64> shards_;
};

template <typename Limiter>
Contestant contestant(std::size_t keys) {
  return [keys] {
    const auto limiter = std::make_shared<Limiter>();
    return over_names(keys, [limiter](std::string_view name) { return limiter->admit(name, 4); });
  };
}

}  // namespace

Contestant folly_limiter(std::size_t keys) { return contestant<FollyLimiter>(keys); }
Contestant tuned_folly_limiter(std::size_t keys) { return contestant<TunedFollyLimiter>(keys); }

}  // namespace tilegate::bench
