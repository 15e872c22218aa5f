#pragma once

// What the scheduler knows of a request.

#include <cstddef>
#include <cstdint>

#include "tilegate/limits/units.hpp"

namespace tilegate {

struct Caller;
struct MapRequest;

namespace detail {
struct DecisionState;
struct ResolvedPool;
}  // namespace detail
}  // namespace tilegate

namespace tilegate::pool {

/// A pool is shared by consumers, a consumer's part by networks, and a network's by visitors. A
/// visitor is an address or a session. All anonymous callers together are one consumer.
enum Level : std::uint8_t { pool_level, consumer_level, network_level, visitor_level };
inline constexpr std::size_t kLevels = 4;

inline constexpr std::uint32_t kNoLimit = UINT32_MAX;

struct PoolLimits {
  std::uint64_t key;  ///< 0 for the requests that only wait for a bucket.
  std::uint32_t slots;
  std::uint32_t reserve;
  std::uint32_t max_queue;
  Micros long_job;
  Micros max_hold;
  /// When these were in force. During a reload the processes disagree, and the latest is right.
  Micros as_of;
};

struct Job {
  PoolLimits pool = {};
  std::uint64_t consumer = 0;
  std::uint64_t network = 0;
  std::uint64_t visitor = 0;
  double share = 1;
  std::uint32_t max_concurrent = kNoLimit;
  bool is_anonymous = false;  ///< `max_concurrent` then holds for the visitor, not the consumer.
  std::uint64_t kind = 0;     ///< The same for requests that should take about the same time.
  Units price = 1;
};

PoolLimits limits_of(const detail::ResolvedPool& pool, Micros as_of);

/// For a request that has been allowed. `request` may be null.
Job job_of(const detail::DecisionState& state, const Caller& caller, const MapRequest* request);

/// One key that stands for two.
std::uint64_t combine(std::uint64_t first, std::uint64_t second);

}  // namespace tilegate::pool
