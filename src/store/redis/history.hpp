#pragma once

#include <memory>

#include "store/history/history_store.hpp"
#include "store/redis/options.hpp"

namespace tilegate::redis {

/// The usage history in Redis: one hash for each consumer and period. It connects at its first
/// call, and again in each forked child, on connections of its own so that it delays no charge.
std::shared_ptr<detail::HistoryStore> make_history(const Options& options);

}  // namespace tilegate::redis
