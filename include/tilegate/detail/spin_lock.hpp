#pragma once

#include <atomic>
#include <thread>

namespace tilegate::detail {

/// A lock for a few dozen instructions: half the cost of `std::mutex`, which needs an atomic
/// instruction to unlock too.
class SpinLock {
 public:
  void lock() noexcept {
    if (held_.exchange(true, std::memory_order_acquire)) lock_when_free();
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline, gnu::cold]] void lock_when_free() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) wait();
  }

  void wait() const noexcept {
    // A holder that takes longer than this has lost its core, and needs ours.
    constexpr int kSpins = 1000;
    for (int spins = 0; held_.load(std::memory_order_relaxed);) {
      if (spins < kSpins) {
        ++spins;
      } else {
        std::this_thread::yield();
      }
    }
  }

  std::atomic<bool> held_{false};
};

}  // namespace tilegate::detail
