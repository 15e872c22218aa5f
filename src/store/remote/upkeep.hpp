#pragma once

#include <functional>

#include "store/background_task.hpp"
#include "tilegate/clock.hpp"

namespace tilegate::remote {

using detail::UpkeepBy;

/// Runs a store's task ten times a second for as long as it has work, one run at a time.
/// Thread-safe.
///
/// A store has no clock, so the task gets the time of the last call plus the time since then.
class Upkeep {
 public:
  /// Must not wait for the network. Returns whether it has more to do.
  using Task = std::function<bool(Instant now)>;

  Upkeep(UpkeepBy driver, Task task);

  /// Says that there is work. The first call starts the thread, unless the host drives the task.
  void request(Instant now);
  /// Runs the task on this thread, unless another is running it.
  void run(Instant now);
  /// Runs `work` on this thread in place of the task, once no other is running that.
  void run_instead(const std::function<void(Instant now)>& work);
  /// Ends the thread for good.
  void stop() { background_.stop(); }

 private:
  void set_time(Instant now);
  Instant time();
  bool try_to_run(Instant now);

  const Task task_;
  detail::Mutex running_;  // Held during a run.
  detail::Mutex mutex_;
  Instant offset_ ABSL_GUARDED_BY(mutex_);  // From the steady clock to the caller's.
  detail::BackgroundTask background_;
};

}  // namespace tilegate::remote
