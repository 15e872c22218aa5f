#pragma once

// How the library tells a forked child from its parent.

#include <absl/base/thread_annotations.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace tilegate::detail {

/// A number, never 0, that differs between a process and the children that it forks after the
/// first call.
inline const std::atomic<std::uint32_t>& fork_generation() {
  static std::atomic<std::uint32_t> generation{1};
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

/// A lock that is free in a forked child, whichever thread of the parent held it. What it guards
/// must be usable at every instruction.
class ABSL_LOCKABLE ForkSafeLock {
 public:
  /// Holds the lock for as long as it lives.
  class ABSL_SCOPED_LOCKABLE Holder {
   public:
    explicit Holder(ForkSafeLock& lock) noexcept ABSL_EXCLUSIVE_LOCK_FUNCTION(lock) : lock_(lock) {
      if (!lock_.try_lock()) lock_.lock_when_free();
    }
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder() ABSL_UNLOCK_FUNCTION() { lock_.holder_.store(0, std::memory_order_release); }

   private:
    ForkSafeLock& lock_;
  };

 private:
  bool try_lock() noexcept {
    const std::uint32_t ours = generation_.load(std::memory_order_relaxed);
    return holder_.exchange(ours, std::memory_order_acquire) != ours;
  }

  [[gnu::noinline, gnu::cold]] void lock_when_free() noexcept {
    constexpr int kYields = 1000;
    for (int tries = 0; tries < kYields; ++tries) {
      if (try_lock()) return;
      std::this_thread::yield();
    }
    while (!try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  // Kept, since each shared library that includes this header may have a generation of its own.
  const std::atomic<std::uint32_t>& generation_ = fork_generation();
  std::atomic<std::uint32_t> holder_{0};  // The holder's generation, or 0.
};

}  // namespace tilegate::detail
