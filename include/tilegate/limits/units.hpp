#pragma once

#include <cstdint>

namespace tilegate {

/// An amount of cost.
using Units = std::int64_t;
/// A time or a duration in microseconds.
using Micros = std::int64_t;
/// Whole seconds since 1970-01-01T00:00:00Z. The library counts until the year 2100.
using UnixSeconds = std::int64_t;

/// The largest price, burst, overdraft or limit.
inline constexpr Units kMaxUnits = 1'000'000'000'000'000;
/// Where totals stop growing: below 2^53, so that Lua and JSON hold them exactly.
inline constexpr Units kMaxTotal = 8 * kMaxUnits;

inline constexpr Micros kSecond = 1'000'000;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

/// A counter dated at most this far ahead waits for the clock. One further ahead was written by a
/// clock that has since been corrected, and is re-dated with its balance kept.
inline constexpr Micros kClockTolerance = kMinute;

/// What a request costs. The two parts are equal unless the policy has `bucket_weights`.
struct Price {
  Units bucket = 0;  ///< Capacity: what the token bucket is charged.
  Units quota = 0;   ///< The bill: what quotas and the meter are charged.

  friend constexpr bool operator==(Price a, Price b) {
    return a.bucket == b.bucket && a.quota == b.quota;
  }
  friend constexpr bool operator!=(Price a, Price b) { return !(a == b); }
};

/// A wait in whole seconds, rounded up so that it is never too short.
constexpr std::int64_t seconds_rounded_up(Micros wait) { return (wait + kSecond - 1) / kSecond; }
/// The same in milliseconds.
constexpr std::int64_t millis_rounded_up(Micros wait) { return (wait + 999) / 1000; }

}  // namespace tilegate
