#pragma once

// Work that no request waits for.

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "tilegate/clock.hpp"

namespace tilegate::remote {

enum class UpkeepBy : std::uint8_t { thread, host };

/// Runs a task ten times a second for as long as it has work, one run at a time. Thread-safe.
///
/// A store has no clock of its own, so the time is that of the last call plus what has passed.
class Upkeep {
 public:
  /// Must not wait for the network. Returns whether it has more to do.
  using Task = std::function<bool(Instant now)>;

  Upkeep(UpkeepBy driver, Task task);
  Upkeep(const Upkeep&) = delete;
  Upkeep& operator=(const Upkeep&) = delete;
  ~Upkeep() { stop(); }

  /// Says that there is work. The first call starts the thread, unless the host drives the task.
  void request(Instant now);
  /// Runs the task on this thread, unless another is running it.
  void run(Instant now);
  /// Runs `work` on this thread in place of the task, once no other is running that.
  void run_instead(const std::function<void(Instant now)>& work);
  /// Ends the thread for good.
  void stop();

 private:
  void note_time(Instant now);  ///< Needs `mutex_`.
  Instant time() const;         ///< Needs `mutex_`.
  bool run_task(Instant now);
  void work();

  const UpkeepBy driver_;
  const Task task_;
  std::mutex running_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Instant ahead_;  ///< Of the machine's steady clock.
  bool requested_ = false;
  bool stopped_ = false;
  std::thread thread_;
};

using Deadline = std::chrono::steady_clock::time_point;

/// Until when a decorator that closes now waits for its store.
inline Deadline closing_deadline() {
  return std::chrono::steady_clock::now() + std::chrono::seconds(2);
}

/// Counts the calls whose callbacks have not run yet. Thread-safe.
class CallsAway {
 public:
  void add();
  void remove();
  bool any();
  /// Returns whether all came back in time.
  bool wait(Deadline deadline);

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t count_ = 0;
};

}  // namespace tilegate::remote
