#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace tilegate::detail {

template <typename Source>
std::uint64_t read_nanoseconds() {
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(Source::now().time_since_epoch()).count());
}

/// Carries the last reading of a clock forward by a counter of cycles, for a millisecond or two.
///
/// The system's clock waits for every instruction before it, which makes it a third of a charge.
/// The counter waits for none. Its pace is measured so that the result lags rather than leads, and
/// a counter that jumps can make it wrong by no more than the span.
class CycleClock {
 public:
  static constexpr std::uint64_t kSpan = 1 << 21;  ///< In cycles.

  /// In nanoseconds. `cycles()` reads the counter, and `read()` the clock.
  template <typename Cycles, typename Read>
  std::uint64_t now(Cycles cycles, Read read) {
    const std::uint64_t before = cycles();
    const std::uint64_t passed = before - after_reading_;
    return passed < span_ ? reading_ + (passed * pace_ >> 32) : learn(before, cycles, read);
  }

 private:
  template <typename Cycles, typename Read>
  [[gnu::noinline, gnu::cold]] std::uint64_t learn(std::uint64_t before, Cycles count, Read read) {
    const std::uint64_t reading = read();
    const std::uint64_t after = count();
    const std::uint64_t cycles = after - before_reading_;
    const std::uint64_t time = reading - reading_;
    // A counter that is slower than 1 GHz has jumped, or would make the span too long.
    const bool has_pace = reading_ != 0 && time < std::min(cycles, std::uint64_t{1} << 32);
    span_ = has_pace ? kSpan : 0;
    pace_ = has_pace ? (time << 32) / cycles : 0;
    before_reading_ = before;
    reading_ = reading;
    after_reading_ = after;
    return reading;
  }

  std::uint64_t before_reading_ = 0;
  std::uint64_t reading_ = 0;
  std::uint64_t after_reading_ = 0;
  std::uint64_t span_ = 0;
  std::uint64_t pace_ = 0;  // Nanoseconds in 2^32 cycles.
};

/// `std::chrono::steady_clock` in nanoseconds.
inline std::uint64_t monotonic_time() {
#ifdef __x86_64__
  thread_local CycleClock clock;
  return clock.now([] { return __builtin_ia32_rdtsc(); },
                   read_nanoseconds<std::chrono::steady_clock>);
#else
  return read_nanoseconds<std::chrono::steady_clock>();
#endif
}

}  // namespace tilegate::detail
