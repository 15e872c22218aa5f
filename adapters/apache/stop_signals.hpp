#pragma once

#include <csignal>

namespace tilegate::apache {

/// Puts off SIGTERM and SIGHUP while it lives, in a child of the prefork MPM.
///
/// Such a child destroys its pools, and so the filter, inside the handler of those signals. That
/// must not interrupt a call of the library, which may hold a lock.
class StopSignalsBlocked {
 public:
  /// Set as a child starts.
  static inline bool is_needed = false;

  StopSignalsBlocked() noexcept {
    if (!is_needed) return;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stops, &before_);
  }
  StopSignalsBlocked(const StopSignalsBlocked&) = delete;
  StopSignalsBlocked& operator=(const StopSignalsBlocked&) = delete;
  ~StopSignalsBlocked() {
    if (is_needed) pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  /// Whether one has been put off.
  static bool is_pending() noexcept {
    sigset_t pending;
    return is_needed && sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGHUP) == 1);
  }

 private:
  sigset_t before_;
};

}  // namespace tilegate::apache
