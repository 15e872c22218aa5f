#pragma once

// Calendar quotas and the monthly meter, as pure functions of limits, state and time.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "tilegate/limits/units.hpp"

namespace tilegate {

/// The length of a quota's period. Weeks start on Monday. Stores keep these numbers.
enum class PeriodUnit : std::uint8_t { second, minute, hour, day, week, month, year };

inline constexpr std::array<std::string_view, 7> kPeriodUnitNames = {
    "second", "minute", "hour", "day", "week", "month", "year"};

constexpr std::string_view to_string(PeriodUnit unit) {
  return kPeriodUnitNames[static_cast<std::size_t>(unit)];
}

namespace detail {
inline constexpr std::array<std::int64_t, 7> kLongestPeriods = {
    1, 60, 3600, 86'400 + 7200, 7 * 86'400 + 7200, 31 * 86'400 + 7200, 366 * 86'400 + 7200};
}

/// No period of this unit has more seconds, summer time included.
constexpr std::int64_t longest_period(PeriodUnit unit) {
  return detail::kLongestPeriods[static_cast<std::size_t>(unit)];
}

enum class QuotaScope : std::uint8_t {
  domain,   ///< Each domain counts by itself.
  account,  ///< One count across all domains.
};

enum class OnExceed : std::uint8_t {
  refuse,
  allow,  ///< Serve, and count the overage.
};

struct Quota {
  Units limit = 0;  ///< Units a period. A refusing quota of 0 refuses everything.
  PeriodUnit unit = PeriodUnit::month;
  QuotaScope scope = QuotaScope::domain;
  OnExceed on_exceed = OnExceed::refuse;
};

struct QuotaState {
  Units used = 0;
  UnixSeconds period_end = 0;  ///< The end of the period in which `used` was counted.
};

/// The state at `now`, which lies in the period that ends at `period_end`.
///
/// A count lives until its own period ends, so a clock that steps back reopens nothing. A count
/// that would outlive any period was dated by a wrong clock, and moves to the present one.
constexpr QuotaState roll_over(const Quota& quota, QuotaState state, UnixSeconds now,
                               UnixSeconds period_end) {
  if (state.period_end <= now) return {0, period_end};
  const bool far_ahead =
      state.period_end - now > longest_period(quota.unit) + kClockTolerance / kSecond;
  return {state.used, far_ahead ? period_end : state.period_end};
}

constexpr Units remaining(const Quota& quota, const QuotaState& state) {
  return std::max<Units>(quota.limit - state.used, 0);
}

/// Whether a rolled-over quota admits `cost`.
constexpr bool fits(const Quota& quota, const QuotaState& state, Units cost) {
  return quota.on_exceed == OnExceed::allow || (quota.limit > 0 && cost <= remaining(quota, state));
}

/// A quota's or meter's total after a charge or, with negative `units`, a refund.
constexpr Units add_to_total(Units total, Units units) {
  return std::clamp<Units>(total + units, 0, kMaxTotal);
}

/// A calendar month in the policy's time zone: the period of the meter.
struct Month {
  std::int32_t index = 0;  ///< Months since January 1970.

  static constexpr Month of(int year, int month) { return {(year - 1970) * 12 + month - 1}; }
  constexpr int year() const { return 1970 + index / 12; }
  constexpr int month() const { return index % 12 + 1; }  ///< 1 to 12.

  friend constexpr bool operator==(Month a, Month b) { return a.index == b.index; }
  friend constexpr bool operator!=(Month a, Month b) { return a.index != b.index; }
};

/// The mean length of a Gregorian month in seconds.
inline constexpr std::int64_t kMeanMonth = 2'629'746;

/// When a store may forget a month's meter: 13 months after its end, and a margin that covers
/// unequal months and time zones.
constexpr UnixSeconds meter_expiry(Month month) {
  return (std::int64_t{month.index} + 14) * kMeanMonth + kMeanMonth / 4;
}

}  // namespace tilegate
