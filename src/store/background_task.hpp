#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "store/mutex.hpp"

namespace tilegate::detail {

/// Who runs background work: a thread of the library, or the host through its calls of `upkeep`.
enum class UpkeepBy : std::uint8_t { thread, host };

/// Work that no request waits for. Thread-safe.
///
/// Each task has its own thread, so one that waits for a disk delays no other. The thread starts
/// when it is first needed and blocks all signals. A forked child has no threads, so keep the task,
/// or its owner, in a `PerProcess`. Declare it after the members that its work uses.
class BackgroundTask {
 public:
  /// Returns when it wants to run next, or `kIdle`. If it throws, it is soon run again.
  using Work = std::function<Deadline()>;
  static constexpr Deadline kIdle = Deadline::max();

  /// With `UpkeepBy::host` no thread ever starts, and the owner does the work in the host's calls.
  BackgroundTask(UpkeepBy driver, Work work) : driver_(driver), work_(std::move(work)) {}
  BackgroundTask(const BackgroundTask&) = delete;
  BackgroundTask& operator=(const BackgroundTask&) = delete;
  ~BackgroundTask() { stop(); }

  /// Asks for a run at `time`, unless one is due earlier. If the thread cannot be started, the next
  /// call tries again.
  void schedule(Deadline time = SteadyClock::now()) noexcept ABSL_LOCKS_EXCLUDED(mutex_);
  /// Whether the thread has been started. Takes no lock.
  bool has_thread() const { return has_thread_; }

  /// Waits for a run that is under way, and ends the thread for good.
  void stop() ABSL_LOCKS_EXCLUDED(mutex_);
  /// Has the thread, if there is one, run once more and end. Returns false if it has not ended by
  /// the deadline. The thread then keeps `owner`, which must own this task, alive until it does.
  bool finish(Deadline deadline, std::shared_ptr<void> owner) ABSL_LOCKS_EXCLUDED(mutex_);

 private:
  enum class State : std::uint8_t { open, finishing, stopping, ended };

  void run() ABSL_LOCKS_EXCLUDED(mutex_);

  const UpkeepBy driver_;
  const Work work_;
  std::atomic<bool> has_thread_{false};

  Mutex mutex_;
  CondVar changed_;
  State state_ ABSL_GUARDED_BY(mutex_) = State::open;
  Deadline due_ ABSL_GUARDED_BY(mutex_) = kIdle;
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<void> owner_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tilegate::detail
