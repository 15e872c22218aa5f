#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "pool/pools_file.hpp"
#include "store/background_task.hpp"
#include "tilegate/clock.hpp"
#include "tilegate/detail/fork.hpp"

namespace tilegate::pool {

/// How a wait has ended.
enum class Ending : std::uint8_t {
  ready,
  no_room,  ///< It could not wait for its bucket.
  no_slot,
  cancelled,
};

/// One request's wait, first for its bucket and then for a slot. Times are monotonic.
class Wait {
 public:
  virtual ~Wait() = default;

  /// Called once for each `Dispatcher::begin`, with no lock held.
  virtual void on_end(Ending ending, Micros now) noexcept = 0;
  /// Its slot has been taken away for `max_hold`. The dispatcher's lock is held.
  virtual void on_expiry() noexcept = 0;

 protected:
  // Set before `begin`.
  Job job_;
  Micros not_before_ = 0;
  bool wants_slot_ = false;
  Micros max_queue_time_ = 0;
  Micros deadline_ = 0;
  std::uint32_t workers_ = kNoLimit;

  // Read in `on_end`.
  std::optional<Micros> queued_at_;  ///< Set if it found no free slot.
  Micros time_to_drain_ = 0;         ///< Set with `no_slot`.

 private:
  friend class Dispatcher;

  // Guarded by the dispatcher's mutex.
  std::uint64_t id_ = 0;  // 0 unless the dispatcher has it.
  TicketState state_ = TicketState::unused;
  Index ticket_ = 0;  // 0 if the scheduler had no room when it was added again.
  Micros due_ = 0;
  Micros started_ = 0;
  bool is_cancelled_ = false;
};

/// One process's side of a scheduler: its waits, their timers, and the thread that ends them.
/// Thread-safe. No call throws, or blocks on anything but the scheduler's lock.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<PoolsFile> file, std::shared_ptr<const Clock> clock,
             detail::UpkeepBy driver);

  const Clock& clock() const { return *clock_; }

  /// Calls the wait's `on_end`, before this returns if it need not wait. If it is then `ready` and
  /// wanted a slot, it holds one until `release`.
  void begin(const std::shared_ptr<Wait>& wait) noexcept;
  /// Ends a wait that has not ended. One that has yet to begin ends when it does.
  void cancel(Wait& wait) noexcept;
  void release(Wait& wait, bool was_rendered) noexcept;

  /// Ends the waits that are due. Returns when to call it next; none while there are no tickets.
  std::optional<Micros> run_due() noexcept;
  /// Refuses all that wait, now and later, and ends the thread.
  void close() noexcept;

  /// Does nothing if the scheduler cannot be locked.
  void with_scheduler(absl::FunctionRef<void(Scheduler&, Micros now)> use) noexcept;

 private:
  using Timer = std::pair<Micros, std::uint64_t>;

  struct Ended {
    std::shared_ptr<Wait> wait;
    std::optional<Ending> ending;
  };

  bool is_in_forked_child() const { return detail::fork_generation() != born_in_; }
  Scheduler* attend(const PoolsFile::Lock& lock, Micros now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Ending> admit(const std::shared_ptr<Wait>& wait, Micros now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Ending> ask_for_slot(Wait& wait, Scheduler* scheduler, Micros now,
                                     std::optional<std::uint32_t> workers)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Ending> follow_ticket(Wait& wait, Scheduler& scheduler, Micros now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Ending end(Wait& wait, Ending ending, Scheduler* scheduler, Micros now, bool was_rendered = false)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Ended> step(Micros now) ABSL_LOCKS_EXCLUDED(mutex_);
  void set_timer(Wait& wait, Micros due) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool ensure_thread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void wake_thread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::optional<Micros> next_due(Micros now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  detail::Deadline run_thread();

  const std::shared_ptr<PoolsFile> file_;
  const std::shared_ptr<const Clock> clock_;
  const detail::UpkeepBy driver_;
  const std::uint32_t born_in_ = detail::fork_generation();

  detail::Mutex mutex_;
  MemberId member_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  /// Those that wait or hold a slot, in order of arrival. Each has one timer.
  std::map<std::uint64_t, std::shared_ptr<Wait>> waits_ ABSL_GUARDED_BY(mutex_);
  std::set<Timer> timers_ ABSL_GUARDED_BY(mutex_);
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool thread_is_busy_ ABSL_GUARDED_BY(mutex_) = false;
  WakeSignal* thread_signal_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Micros thread_wakes_at_ ABSL_GUARDED_BY(mutex_) = 0;

  detail::BackgroundTask thread_;
};

}  // namespace tilegate::pool
