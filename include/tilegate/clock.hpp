#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "tilegate/detail/monotonic_time.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate {

/// One moment on both clocks: quotas follow the calendar, and buckets follow elapsed time.
struct Instant {
  Micros wall = 0;       ///< Since the Unix epoch. It may step.
  Micros monotonic = 0;  ///< Since any fixed moment, and not negative. It should not step.

  constexpr UnixSeconds unix_seconds() const { return wall / kSecond; }
};

/// Where a gate gets the time.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Called once a decision, twice if it is observed, from any thread. Must not block.
  virtual Instant now() const noexcept = 0;
};

/// The machine's clocks. Thread-safe.
class SystemClock final : public Clock {
 public:
  /// Reading a clock is a large part of a decision, so this reads one and derives the other.
  /// Their difference changes only when the wall clock steps, which shows within 100 ms.
  Instant now() const noexcept override {
    const Micros monotonic = in_micros(detail::monotonic_time());
    if (monotonic >= offset_expires_.load(std::memory_order_acquire)) measure_offset();
    return {monotonic + offset_.load(std::memory_order_relaxed), monotonic};
  }

 private:
  static Micros in_micros(std::uint64_t nanoseconds) {
    return static_cast<Micros>(nanoseconds / 1000);
  }

  [[gnu::noinline, gnu::cold]] void measure_offset() const {
    // In this order a thread that is interrupted in between errs late, so no period opens early.
    const Micros wall = in_micros(detail::read_nanoseconds<std::chrono::system_clock>());
    const Micros monotonic = in_micros(detail::read_nanoseconds<std::chrono::steady_clock>());
    offset_.store(wall - monotonic, std::memory_order_relaxed);
    offset_expires_.store(monotonic + kSecond / 10, std::memory_order_release);
  }

  mutable std::atomic<Micros> offset_{0};
  mutable std::atomic<Micros> offset_expires_{0};
};

/// A clock that moves only when told to, for tests and simulations. Thread-safe.
class FakeClock final : public Clock {
 public:
  /// Starts at `wall` microseconds since the Unix epoch.
  explicit FakeClock(Micros wall = 0) { set(wall); }

  Instant now() const noexcept override { return {wall_.load(), monotonic_.load()}; }

  /// Lets time pass.
  void advance(Micros duration) {
    wall_ += duration;
    monotonic_ += duration;
  }

  /// Puts both clocks at `wall`, backwards too.
  void set(Micros wall) {
    wall_ = wall;
    monotonic_ = wall;
  }

  /// Moves the wall clock alone, as an operator or NTP does.
  void step_wall(Micros step) { wall_ += step; }

 private:
  std::atomic<Micros> wall_;
  std::atomic<Micros> monotonic_;
};

}  // namespace tilegate
