#include "store/process.hpp"

#include <absl/cleanup/cleanup.h>
#include <pthread.h>

#include <csignal>
#include <utility>

namespace tilegate::detail {

std::uint64_t fork_generation() {
  static std::atomic<std::uint64_t> generation{0};
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

std::thread start_quiet_thread(std::function<void()> work) {
  // A thread inherits its creator's mask, so there is no moment at which it could take a signal.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread(std::move(work));
}

}  // namespace tilegate::detail
