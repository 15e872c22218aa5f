#pragma once

#include <absl/base/thread_annotations.h>
#include <pthread.h>

#include <chrono>
#include <mutex>
#include <new>

namespace tilegate::host {

struct ABSL_LOCKABLE ReloadMutex : std::timed_mutex {};

/// Runs all reloads of a process one at a time, so that a slow one cannot overwrite a later one.
inline ReloadMutex reload_mutex;

/// Holds `reload_mutex`. A `fork` waits for it too, so that no child inherits a lock that a reload
/// had taken.
class ABSL_SCOPED_LOCKABLE ReloadLock {
 public:
  ReloadLock() ABSL_EXCLUSIVE_LOCK_FUNCTION(reload_mutex) {
    [[maybe_unused]] static const int registered = pthread_atfork(before_fork, in_parent, in_child);
    reload_mutex.lock();
  }
  ReloadLock(const ReloadLock&) = delete;
  ReloadLock& operator=(const ReloadLock&) = delete;
  ~ReloadLock() ABSL_UNLOCK_FUNCTION() { reload_mutex.unlock(); }

 private:
  // A reload that hangs on the disk must not stop the host from forking.
  static void before_fork() {
    held_ =
        reload_mutex.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(10));
  }
  static void in_parent() {
    if (held_) reload_mutex.unlock();
  }
  static void in_child() { held_ ? reload_mutex.unlock() : void(new (&reload_mutex) ReloadMutex); }

  static inline thread_local bool held_ = false;
};

}  // namespace tilegate::host
