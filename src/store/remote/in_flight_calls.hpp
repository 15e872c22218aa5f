#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

#include "store/mutex.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::remote {

/// Until when a flush that begins now waits for its store.
inline detail::Deadline flush_deadline() {
  return detail::SteadyClock::now() + std::chrono::seconds(2);
}

/// Counts the calls to a store whose callbacks have not run yet. Thread-safe.
class InFlightCalls {
 public:
  /// Returns a callback that runs `done` and must be called once. It keeps `owner`, which must own
  /// this object, alive. `owner` may be null if the caller waits for every answer.
  template <typename Done>
  CounterStore::Callback track(std::shared_ptr<void> owner, Done done) {
    CounterStore::Callback tracked = [this, kept = std::move(owner), done](const Receipt& receipt) {
      done(receipt);
      const detail::MutexLock lock(mutex_);
      if (--count_ == 0) returned_.notify_all();
    };
    const detail::MutexLock lock(mutex_);
    ++count_;
    return tracked;
  }

  bool any() {
    const detail::MutexLock lock(mutex_);
    return count_ > 0;
  }

  /// Returns whether all were answered in time.
  bool wait(detail::Deadline deadline) {
    const detail::MutexLock lock(mutex_);
    while (count_ > 0 && returned_.wait(mutex_, deadline)) continue;
    return count_ == 0;
  }

 private:
  detail::Mutex mutex_;
  detail::CondVar returned_;
  std::size_t count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace tilegate::remote
