#include "store/file/process_guard.hpp"

#include <absl/time/time.h>

#include <ctime>

namespace tilegate::detail {

void ProcessGuard::reset() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex_, &attributes);
  pthread_mutexattr_destroy(&attributes);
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

Locked ProcessGuard::lock_slowly(int error, Micros patience) {
  // A holder that is running lets go sooner than a sleep would begin.
  for (int tries = 0; error == EBUSY && tries < 50; ++tries) error = pthread_mutex_trylock(&mutex_);
  if (error == EBUSY) {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    time = absl::ToTimespec(absl::DurationFromTimespec(time) + absl::Microseconds(patience));
    error = pthread_mutex_clocklock(&mutex_, CLOCK_MONOTONIC, &time);
  }
  if (error != EOWNERDEAD) return error == 0 ? Locked::clean : Locked::timed_out;
  pthread_mutex_consistent(&mutex_);
  return Locked::abandoned;
}

}  // namespace tilegate::detail
