#pragma once

// folly's token bucket by name. It has no quota, and its times are doubles.

#include <cstddef>

#include "contest.hpp"

namespace tilegate::bench {

/// `TokenBucket` in `ConcurrentHashMap`.
[[gnu::visibility("default")]] Contestant folly_limiter(std::size_t keys);

/// An 8-byte bucket in 64 locked F14 maps.
[[gnu::visibility("default")]] Contestant tuned_folly_limiter(std::size_t keys);

/// Null if folly is not in the build.
inline Contestant folly_with([[maybe_unused]] std::size_t keys, [[maybe_unused]] bool tuned) {
#ifdef TILEGATE_FOLLY_PEERS
  return tuned ? tuned_folly_limiter(keys) : folly_limiter(keys);
#else
  return nullptr;
#endif
}

}  // namespace tilegate::bench
