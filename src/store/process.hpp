#pragma once

// What a store needs to live in someone else's process: forks and signals.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>

namespace tilegate::detail {

/// A number that differs between a process and the children that it forks after the first call.
std::uint64_t fork_generation();

/// Starts a thread that takes none of the host's signals. Throws as `std::thread` does.
std::thread start_quiet_thread(std::function<void()> work);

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
    Slot* seen = slot_.load(std::memory_order_acquire);
    if (T* value = value_of(seen)) return *value;
    auto fresh = std::make_unique<Slot>(Slot{fork_generation(), make(), seen});
    return slot_.compare_exchange_strong(seen, fresh.get()) ? *fresh.release()->value
                                                            : *seen->value;
  }

 private:
  struct Slot {
    std::uint64_t generation;
    std::shared_ptr<T> value;
    const Slot* abandoned;  ///< Kept reachable, so that leak checkers stay quiet.
  };

  static T* value_of(const Slot* slot) {
    return slot != nullptr && slot->generation == fork_generation() ? slot->value.get() : nullptr;
  }

  std::atomic<Slot*> slot_{nullptr};
};

}  // namespace tilegate::detail
