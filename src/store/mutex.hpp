#pragma once

// The standard locks, with the annotations that let clang check what each one guards.
// `absl::Mutex` has them too, but its process-wide state does not survive a threaded host's `fork`.

#include <absl/base/thread_annotations.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tilegate::detail {

using SteadyClock = std::chrono::steady_clock;
using Deadline = SteadyClock::time_point;

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  /// Tells clang that the caller holds this where it cannot see that, as in a lambda.
  void assume_held() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  friend class CondVar;
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex.lock();
  }
  /// Takes over a mutex after a successful `try_lock`.
  MutexLock(Mutex& mutex, std::adopt_lock_t /*tag*/) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : mutex_(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

class CondVar {
 public:
  void notify_all() { condition_.notify_all(); }

  /// Returns false once the deadline has passed. It may wake for no reason, so call it in a loop.
  bool wait(Mutex& mutex, Deadline deadline = Deadline::max())
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const std::cv_status status = condition_.wait_until(lock, deadline);
    lock.release();
    return status == std::cv_status::no_timeout;
  }

 private:
  std::condition_variable condition_;
};

}  // namespace tilegate::detail
