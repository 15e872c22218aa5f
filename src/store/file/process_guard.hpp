#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "tilegate/store/detail/layout.hpp"

namespace tilegate::detail {

/// A shard's guard among processes, any of which may be killed at any instruction.
///
/// The kernel hands a dead holder's mutex to the next taker. The guard keeps a copy of the slot
/// that is being written, which that taker puts back. It lives in the file, and needs no
/// constructor.
class ProcessGuard {
 public:
  static constexpr bool kShared = true;

  /// Makes it unlocked. No process may be using it.
  void reset();

  /// Whether it is as the last holder's `unlock` leaves it. Unlike `lock`, it is safe whatever the
  /// bytes are. No process may be using it.
  bool was_left_free() const;

  /// Waits for a holder that runs, until `timeout` is over, and hardly at all for one that is
  /// stopped. Once anyone has given up on a holder, nobody else waits for it.
  Locked lock(Micros timeout) {
    const int error = pthread_mutex_trylock(&mutex_);
    const Locked locked = error == 0 ? Locked::clean : lock_slowly(error, timeout);
    if (locked != Locked::timed_out && stalled_holder() != 0) stalled_holder_ = 0;
    return locked;
  }
  void unlock() { pthread_mutex_unlock(&mutex_); }

  /// The thread that was given up on and may still hold the lock, or 0.
  pid_t stalled_holder() const { return stalled_holder_.load(std::memory_order_relaxed); }

  template <typename Edit>
  void write(Slot& slot, Edit edit) {
    // A killed process's stores all land, in program order, so only the compiler needs fencing.
    std::memcpy(saved_.data(), &slot, sizeof slot);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    torn_ = distance_to(slot);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    edit(slot);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    torn_ = 0;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  void undo_if_torn(Slot& slot) const {
    if (torn_ == distance_to(slot)) std::memcpy(&slot, saved_.data(), sizeof slot);
  }
  void forget_undo() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    torn_ = 0;
  }

 private:
  Locked lock_slowly(int error, Micros timeout);
  int wait_for_holder(Micros timeout);
  pid_t holder() const;

  std::array<char, sizeof(pthread_mutex_t)> mutex_bytes() const {
    std::array<char, sizeof(pthread_mutex_t)> bytes{};
    std::memcpy(bytes.data(), &mutex_, bytes.size());
    return bytes;
  }

  /// The same in every process's mapping.
  std::uint64_t distance_to(const Slot& slot) const {
    return reinterpret_cast<std::uintptr_t>(&slot) - reinterpret_cast<std::uintptr_t>(this);
  }

  union {
    pthread_mutex_t mutex_;
    std::array<char, 56> room_;  // The same size under every C library.
  };
  std::atomic<pid_t> stalled_holder_;
  std::uint64_t torn_;
  std::array<char, sizeof(Slot)> saved_;
};

}  // namespace tilegate::detail
