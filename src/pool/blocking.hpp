#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "store/mutex.hpp"
#include "tilegate/queue.hpp"

namespace tilegate::pool {

/// The blocking form of a wait. `start` takes the callback, and returns the handle.
template <typename Result, typename Start>
Result block_on(const WaitOptions& options, Start start) noexcept {
  constexpr std::chrono::milliseconds kAskEvery(100);
  struct {
    detail::Mutex mutex;
    detail::CondVar arrived;
    std::optional<Result> result;
  } shared;
  // One reference fits into a `std::function`, which therefore does not allocate.
  const WaitHandle handle = start([&shared](Result result) {
    const detail::MutexLock lock(shared.mutex);
    shared.result.emplace(std::move(result));
    shared.arrived.notify_all();
  });
  for (;;) {
    {
      const detail::MutexLock lock(shared.mutex);
      if (!shared.result) shared.arrived.wait(shared.mutex, detail::SteadyClock::now() + kAskEvery);
      if (shared.result) return *std::move(shared.result);
    }
    if (options.client_disconnected && options.client_disconnected()) handle.cancel();
  }
}

}  // namespace tilegate::pool
