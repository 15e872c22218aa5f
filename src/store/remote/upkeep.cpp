#include "store/remote/upkeep.hpp"

#include <exception>
#include <utility>

#include "store/process.hpp"

namespace tilegate::remote {
namespace {

constexpr std::chrono::milliseconds kTick(100);

Micros steady_micros() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

}  // namespace

Upkeep::Upkeep(UpkeepBy driver, Task task) : driver_(driver), task_(std::move(task)) {
  note_time(SystemClock().now());
}

void Upkeep::request(Instant now) {
  const std::lock_guard lock(mutex_);
  note_time(now);
  if (stopped_ || requested_ || driver_ == UpkeepBy::host) return;
  try {
    if (!thread_.joinable()) thread_ = detail::start_quiet_thread([this] { work(); });
  } catch (const std::exception&) {
    return;  // The next request tries again.
  }
  requested_ = true;
  changed_.notify_one();
}

void Upkeep::run(Instant now) {
  {
    const std::lock_guard lock(mutex_);
    note_time(now);
  }
  run_task(now);
}

void Upkeep::run_instead(const std::function<void(Instant)>& work) {
  const std::lock_guard alone(running_);
  std::unique_lock lock(mutex_);
  const Instant now = time();
  lock.unlock();
  work(now);
}

void Upkeep::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  changed_.notify_one();
  if (thread.joinable()) thread.join();
}

void Upkeep::note_time(Instant now) {
  const Micros steady = steady_micros();
  ahead_ = {now.wall - steady, now.monotonic - steady};
}

Instant Upkeep::time() const {
  const Micros steady = steady_micros();
  return {steady + ahead_.wall, steady + ahead_.monotonic};
}

bool Upkeep::run_task(Instant now) {
  const std::unique_lock alone(running_, std::try_to_lock);
  try {
    return !alone || task_(now);
  } catch (const std::exception&) {
    return true;  // Out of memory, for now.
  }
}

void Upkeep::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return requested_ || stopped_; });
    if (changed_.wait_for(lock, kTick, [&] { return stopped_; })) return;
    requested_ = false;
    const Instant now = time();
    lock.unlock();
    const bool more = run_task(now);
    lock.lock();
    requested_ = requested_ || more;
  }
}

void CallsAway::add() {
  const std::lock_guard lock(mutex_);
  ++count_;
}

void CallsAway::remove() {
  const std::lock_guard lock(mutex_);
  if (--count_ == 0) returned_.notify_all();
}

bool CallsAway::any() {
  const std::lock_guard lock(mutex_);
  return count_ > 0;
}

bool CallsAway::wait(Deadline deadline) {
  std::unique_lock lock(mutex_);
  return returned_.wait_until(lock, deadline, [&] { return count_ == 0; });
}

}  // namespace tilegate::remote
