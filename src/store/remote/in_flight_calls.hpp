#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

#include "store/mutex.hpp"
#include "store/process.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::remote {

/// Until when a flush that begins now waits for its store.
inline detail::Deadline flush_deadline() {
  return detail::SteadyClock::now() + std::chrono::seconds(2);
}

/// Counts the calls to a store whose callbacks have not run yet. Thread-safe.
class InFlightCalls {
 public:
  /// Passes `send` a callback that runs `done` and must be called once. That keeps `owner`, which
  /// must own this object, alive; `owner` may be null if the caller waits for every answer. If
  /// there is no memory for the callback, nothing is sent and `done` hears `unavailable`.
  template <typename Done, typename Send>
  void call(std::shared_ptr<void> owner, Done done, Send send) {
    CounterStore::Callback tracked;
    const bool has_memory = detail::completes([&] {
      tracked = [this, kept = std::move(owner), done](const Receipt& receipt) {
        done(receipt);
        const detail::MutexLock lock(mutex_);
        if (--count_ == 0) returned_.notify_all();
      };
      const detail::MutexLock lock(mutex_);
      ++count_;
    });
    has_memory ? send(std::move(tracked)) : done(Receipt(ChargeStatus::unavailable));
  }

  /// The same for a charge.
  template <typename Done>
  void charge(CounterStore& store, const Charge& terms, std::shared_ptr<void> owner, Done done) {
    call(std::move(owner), done,
         [&](auto tracked) { store.charge_async(terms, std::move(tracked)); });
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
