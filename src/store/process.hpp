#pragma once

// What a store needs to live in someone else's process: forks and signals.

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "tilegate/detail/fork.hpp"

namespace tilegate::detail {

/// Starts a thread that takes none of the host's signals. Throws as `std::thread` does.
std::thread start_quiet_thread(std::function<void()> work);

/// Returns false if `work` threw, as it does when memory runs out. The caller then does without it.
template <typename Work>
bool completes(Work work) noexcept {
  try {
    work();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

/// What the kernel says of a process or a thread.
struct TaskStatus {
  char state = 0;  ///< As `ps` shows it: `T` or `t` is stopped, and `Z` has ended.
  /// Since boot, in clock ticks. It tells a task from a later one that has the same id.
  std::uint64_t start_time = 0;
};

/// None if this process can see no such task. Allocates nothing.
std::optional<TaskStatus> status_of_task(pid_t id) noexcept;

/// A value that each process makes for itself, at first use. Thread-safe.
///
/// A forked child abandons its parent's value without destroying it: its locks may be held, and
/// its threads are gone.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (find() != nullptr) delete slot_.load();
  }

  /// This process's value, or null if it has made none.
  T* find() const { return value_of(slot_.load(std::memory_order_acquire)); }

  /// `make` returns a `std::shared_ptr<T>`. Threads that race may each call it; one result stays.
  template <typename Make>
  T& get(Make make) {
    return *share(make);
  }

  /// The same for a value that may have to outlive this object.
  template <typename Make>
  const std::shared_ptr<T>& share(Make make) {
    Slot* seen = slot_.load(std::memory_order_acquire);
    if (value_of(seen) != nullptr) return seen->value;
    auto fresh = std::make_unique<Slot>(Slot{generation_, make(), seen});
    return slot_.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
  }

 private:
  struct Slot {
    std::uint32_t generation;
    std::shared_ptr<T> value;
    const Slot* abandoned;  ///< Kept reachable, so that leak checkers stay quiet.
  };

  T* value_of(const Slot* slot) const {
    return slot != nullptr && slot->generation == generation_ ? slot->value.get() : nullptr;
  }

  const std::atomic<std::uint32_t>& generation_ = fork_generation();
  std::atomic<Slot*> slot_{nullptr};
};

}  // namespace tilegate::detail
