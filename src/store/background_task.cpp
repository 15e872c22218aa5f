#include "store/background_task.hpp"

#include <algorithm>
#include <chrono>

#include "store/process.hpp"

namespace tilegate::detail {

void BackgroundTask::schedule(Deadline time) noexcept {
  if (driver_ == UpkeepBy::host) return;
  const MutexLock lock(mutex_);
  if (state_ != State::open) return;
  if (time < due_) {
    due_ = time;
    changed_.notify_all();
  }
  if (has_thread_) return;
  has_thread_ = completes([this] {
    mutex_.assume_held();
    thread_ = start_quiet_thread([this] { run(); });
  });
}

void BackgroundTask::stop() {
  mutex_.lock();
  state_ = State::stopping;
  changed_.notify_all();
  std::thread thread = std::move(thread_);
  mutex_.unlock();
  if (thread.joinable()) thread.join();
}

bool BackgroundTask::finish(Deadline deadline, std::shared_ptr<void> owner) {
  {
    const MutexLock lock(mutex_);
    state_ = thread_.joinable() ? State::finishing : State::ended;
    changed_.notify_all();
    while (state_ != State::ended && changed_.wait(mutex_, deadline)) continue;
    if (state_ != State::ended) {
      owner_ = std::move(owner);
      thread_.detach();
      return false;
    }
  }
  stop();
  return true;
}

void BackgroundTask::run() {
  constexpr std::chrono::milliseconds kRetryAfter(100);
  std::shared_ptr<void> owner;  // Released after the lock, since that may destroy this task.
  const MutexLock lock(mutex_);
  for (bool last = false; !last;) {
    while (state_ == State::open && SteadyClock::now() < due_) changed_.wait(mutex_, due_);
    if (state_ == State::stopping) break;
    last = state_ == State::finishing;
    due_ = kIdle;
    mutex_.unlock();
    Deadline next = kIdle;
    if (!completes([&] { next = work_(); })) next = SteadyClock::now() + kRetryAfter;
    mutex_.lock();
    due_ = std::min(due_, next);
  }
  state_ = State::ended;
  owner = std::move(owner_);
  changed_.notify_all();
}

}  // namespace tilegate::detail
