#include "store/remote/upkeep.hpp"

#include <chrono>
#include <utility>

namespace tilegate::remote {
namespace {

detail::Deadline next_tick() { return detail::SteadyClock::now() + std::chrono::milliseconds(100); }

Micros steady_micros() {
  const auto time = detail::SteadyClock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

}  // namespace

Upkeep::Upkeep(UpkeepBy driver, Task task)
    : task_(std::move(task)), background_(driver, [this] {
        return try_to_run(time()) ? next_tick() : detail::BackgroundTask::kIdle;
      }) {
  set_time(SystemClock().now());
}

void Upkeep::request(Instant now) {
  set_time(now);
  background_.schedule(next_tick());
}

void Upkeep::run(Instant now) {
  set_time(now);
  try_to_run(now);
}

void Upkeep::run_instead(const std::function<void(Instant)>& work) {
  const detail::MutexLock lock(running_);
  work(time());
}

void Upkeep::set_time(Instant now) {
  const Micros steady = steady_micros();
  const detail::MutexLock lock(mutex_);
  offset_ = {now.wall - steady, now.monotonic - steady};
}

Instant Upkeep::time() {
  const detail::MutexLock lock(mutex_);
  const Micros steady = steady_micros();
  return {steady + offset_.wall, steady + offset_.monotonic};
}

/// Returns whether there may be more to do.
bool Upkeep::try_to_run(Instant now) {
  if (!running_.try_lock()) return true;
  const detail::MutexLock lock(running_, std::adopt_lock);
  return task_(now);
}

}  // namespace tilegate::remote
