#pragma once

#include <cstddef>

#include "contest.hpp"

namespace tilegate::bench {

/// What a server would write for itself: one mutex, and one map of buckets and quotas whose
/// keys end in the month. It has no tiers, pricing, meter or bound on its memory.
Contestant plain_limiter(std::size_t consumers);

}  // namespace tilegate::bench
