#include "store/file/process_guard.hpp"

#include <absl/time/time.h>
#include <linux/futex.h>

#include <algorithm>
#include <ctime>

#include "store/process.hpp"

namespace tilegate::detail {
namespace {

/// After this long, and each time that the wait has doubled, a taker looks at the holder.
constexpr Micros kFirstWait = 1000;

bool is_stopped(pid_t thread) {
  const std::optional<TaskStatus> status = status_of_task(thread);
  return status && (status->state == 'T' || status->state == 't');
}

}  // namespace

void ProcessGuard::reset() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
  stalled_holder_ = 0;
  // A mutex that has been used differs from a new one.
  if (lock(0) != Locked::timed_out) unlock();
}

bool ProcessGuard::was_left_free() const {
  static const auto free_bytes = [] {
    ProcessGuard model{};
    model.reset();
    return model.mutex_bytes();
  }();
  return mutex_bytes() == free_bytes;
}

/// The kernel's protocol for robust locks puts the holder's id into the lock's word.
pid_t ProcessGuard::holder() const {
#ifdef __GLIBC__
  return __atomic_load_n(&mutex_.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
#else
  return -1;
#endif
}

int ProcessGuard::wait_for_holder(Micros timeout) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const absl::Duration start = absl::DurationFromTimespec(time);
  for (Micros waited = std::min(kFirstWait, timeout);; waited = std::min(2 * waited, timeout)) {
    time = absl::ToTimespec(start + absl::Microseconds(waited));
    const int error = pthread_mutex_clocklock(&mutex_, CLOCK_MONOTONIC, &time);
    if (error != ETIMEDOUT) return error;
    const pid_t thread = holder();
    if (waited < timeout && !is_stopped(thread)) continue;
    if (thread == 0) return pthread_mutex_trylock(&mutex_);
    stalled_holder_ = thread;
    return error;
  }
}

Locked ProcessGuard::lock_slowly(int error, Micros timeout) {
  if (error == EBUSY && stalled_holder() != 0 && stalled_holder() == holder()) {
    return Locked::timed_out;
  }
  // A holder that is running lets go sooner than a sleep would begin.
  for (int tries = 0; error == EBUSY && tries < 50; ++tries) error = pthread_mutex_trylock(&mutex_);
  if (error == EBUSY) error = wait_for_holder(timeout);
  if (error != EOWNERDEAD) return error == 0 ? Locked::clean : Locked::timed_out;
  pthread_mutex_consistent(&mutex_);
  return Locked::abandoned;
}

}  // namespace tilegate::detail
