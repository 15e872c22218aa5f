#pragma once

#include <atomic>
#include <chrono>

#include "store/remote/decorator.hpp"
#include "store/remote/journal_region.hpp"
#include "store/remote/upkeep.hpp"

namespace tilegate::remote {

/// Tells the processes that start while the store is silent not to wait for it. Each CGI request is
/// such a process, and would otherwise have to find out for itself.
class SilenceNotice {
 public:
  explicit SilenceNotice(const JournalRegion& region)
      : silent_at_(region.head().store_silent_at), informed_(!region.shared()) {}

  /// While the notice is up, one newcomer a second asks.
  bool may_ask(Instant now) {
    if (informed_) return true;
    Micros seen = silent_at_;
    if (seen != 0 && (time_between(seen, now.wall) < kSecond ||
                      !silent_at_.compare_exchange_strong(seen, now.wall))) {
      return false;
    }
    asked_ = std::chrono::steady_clock::now();
    return true;
  }

  void hear(const Receipt& receipt, Instant now) {
    const bool first = !informed_ && !informed_.exchange(true);
    if (first && !decided(receipt) && std::chrono::steady_clock::now() - asked_.load() >= kSlow) {
      silent_at_ = now.wall;
    } else if ((first || decided(receipt)) && silent_at_ != 0) {
      silent_at_ = 0;
    }
  }

 private:
  /// A quicker failure costs little to find out again, and may be one key's or one node's alone.
  static constexpr std::chrono::milliseconds kSlow{20};

  std::atomic<Micros>& silent_at_;
  std::atomic<bool> informed_;  ///< Whether the inner store knows for itself how things stand.
  std::atomic<Deadline> asked_{Deadline()};
};

}  // namespace tilegate::remote
