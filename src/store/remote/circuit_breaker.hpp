#pragma once

#include <atomic>
#include <chrono>

#include "store/mutex.hpp"
#include "store/remote/decorator.hpp"
#include "store/remote/journal_region.hpp"

namespace tilegate::remote {

/// Keeps new processes from waiting for a store that does not answer. Its state is in the shared
/// journal, because each CGI request is a new process and would otherwise wait for the deadline.
class CircuitBreaker {
 public:
  explicit CircuitBreaker(const JournalRegion& region)
      : opened_at_(region.head().breaker_opened_at), bypassed_(!region.shared()) {}

  /// While the breaker is open, one new process a second may try the store.
  bool allows_call(Instant now) {
    if (bypassed_) return true;
    Micros seen = opened_at_;
    if (seen != 0 && (time_between(seen, now.wall) < kSecond ||
                      !opened_at_.compare_exchange_strong(seen, now.wall))) {
      return false;
    }
    called_at_ = detail::SteadyClock::now();
    return true;
  }

  /// Opens the breaker if this process's first call failed slowly, and closes it on any answer.
  void record(const Receipt& receipt, Instant now) {
    const bool first = !bypassed_ && !bypassed_.exchange(true);
    if (first && !decided(receipt) && detail::SteadyClock::now() - called_at_.load() >= kSlow) {
      opened_at_ = now.wall;
    } else if ((first || decided(receipt)) && opened_at_ != 0) {
      opened_at_ = 0;
    }
  }

 private:
  /// A quicker failure is cheap to repeat, and may affect only one key or one node.
  static constexpr std::chrono::milliseconds kSlow{20};

  std::atomic<Micros>& opened_at_;
  /// Set after the first call, since the store's own client then knows whether it is down.
  std::atomic<bool> bypassed_;
  std::atomic<detail::Deadline> called_at_{detail::Deadline()};
};

}  // namespace tilegate::remote
