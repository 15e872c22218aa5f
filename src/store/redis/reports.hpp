#pragma once

// What `StoreAdmin` asks of Redis. Each call blocks.

#include <string>
#include <vector>

#include "store/redis/options.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::redis {

/// Of all consumers if `id` is empty. That fails while a cluster's slots are moving, because a
/// consumer could then be missed.
absl::StatusOr<std::vector<Usage>> read_meters(const Options& options, Month month,
                                               const std::string& id);

/// Fails, with the reason, unless every primary runs the script and would let it write.
absl::StatusOr<StoreHealth> read_health(const Options& options);

}  // namespace tilegate::redis
