#pragma once

// folly's token bucket by name. It has no quota, and its times are doubles.

#include <cstddef>

#include "contest.hpp"

namespace tilegate::bench {

/// `TokenBucket` in `ConcurrentHashMap`.
[[gnu::visibility("default")]] Contestant folly_limiter(std::size_t keys);

/// An 8-byte bucket in 64 Abseil shards.
[[gnu::visibility("default")]] Contestant tuned_folly_limiter(std::size_t keys);

}  // namespace tilegate::bench
