#pragma once

#include <chrono>
#include <future>

#include "tilegate/queue.hpp"

namespace tilegate::rls {

inline constexpr std::chrono::seconds kShutdownGraceForWaits{4};

/// Blocks until a server that takes no more calls has `stopped`. A gateway takes a call that is cut
/// off for a failure, so those that still wait after a few seconds are refused instead.
inline void finish_calls(const std::future<void>& stopped, Queue& queue) {
  if (stopped.wait_for(kShutdownGraceForWaits) != std::future_status::ready) queue.close();
  stopped.wait();
}

}  // namespace tilegate::rls
