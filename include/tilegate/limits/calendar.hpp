#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tilegate/limits/quota.hpp"

namespace tilegate {

/// The times from `start` up to, but not including, `end`.
struct Period {
  UnixSeconds start = 0;
  UnixSeconds end = 0;
};

/// The month that a period is, in any time zone.
constexpr Month month_of(Period month) {
  // A month's middle is never a fortnight away from where months of equal length would put it.
  const auto middle = static_cast<std::uint32_t>(month.start + kMeanMonth / 2);
  return {static_cast<std::int32_t>(middle / std::uint32_t{kMeanMonth})};
}

/// The periods of one time zone, for times from 1970 to 2100.
///
/// Thread-safe, and never blocks. It remembers the last period of each unit, so the usual call is
/// one load and a comparison.
class Calendar {
 public:
  explicit Calendar(absl::TimeZone zone = absl::UTCTimeZone()) : zone_(zone) {}

  const absl::TimeZone& zone() const { return zone_; }

  /// The period of this unit that holds `time`.
  Period period(PeriodUnit unit, UnixSeconds time) const {
    Memo& memo = periods_[static_cast<std::size_t>(unit)];
    const auto [start, end] = recall(memo);
    if (start <= time && time < end) return {start, end};
    return learn_period(memo, unit, time);
  }

  Month month(UnixSeconds time) const { return month_of(period(PeriodUnit::month, time)); }

  // In the calls below, `billing_day` must be from 1 to 31.

  /// `period` for a consumer whose months start on `billing_day`.
  Period period(PeriodUnit unit, UnixSeconds time, int billing_day) const {
    return billing_day == 1 || unit != PeriodUnit::month
               ? period(unit, time)
               : current_billing_period(time, billing_day);
  }

  /// The month in which the billing period that holds `time` starts, and after which it is named.
  Month billing_month(UnixSeconds time, int billing_day) const {
    const UnixSeconds start = period(PeriodUnit::month, time, billing_day).start;
    return month_of({start - (billing_day - 1) * (kDay / kSecond)});
  }

  /// From `billing_day` of `month` to that day of the next. A month that is too short for the day
  /// takes its last.
  Period billing_period(Month month, int billing_day) const {
    const auto start_in = [&](absl::CivilMonth civil) {
      return start_of(
          std::min(absl::CivilDay(civil) + (billing_day - 1), absl::CivilDay(civil + 1) - 1));
    };
    const absl::CivilMonth civil(month.year(), month.month());
    return {start_in(civil), start_in(civil + 1)};
  }

  /// When the wall clock first shows this time.
  UnixSeconds start_of(absl::CivilSecond civil) const {
    return absl::ToUnixSeconds(absl::FromCivil(civil, zone_));
  }

  /// Minutes since local midnight on the wall clock: 0 to 1439.
  int minute_of_day(UnixSeconds time) const {
    const auto [minute_end, known] = recall(minute_);
    if (time / 60 + 1 == minute_end) return static_cast<int>(known);
    const absl::CivilSecond local = zone_.At(absl::FromUnixSeconds(time)).cs;
    const int minute = local.hour() * 60 + local.minute();
    remember(minute_, time / 60 + 1, minute);
    return minute;
  }

 private:
  using Memo = std::atomic<std::uint64_t>;  // Two numbers of 32 bits, which change together.

  static std::pair<std::int64_t, std::int64_t> recall(const Memo& memo) {
    const std::uint64_t both = memo.load(std::memory_order_relaxed);
    return {both >> 32, both & UINT32_MAX};
  }

  static void remember(Memo& memo, std::int64_t first, std::int64_t second) {
    memo.store(static_cast<std::uint64_t>(first) << 32 | static_cast<std::uint32_t>(second),
               std::memory_order_relaxed);
  }

  [[gnu::cold, gnu::noinline]] Period learn_period(Memo& memo, PeriodUnit unit,
                                                   UnixSeconds time) const {
    const Period found = find_period(unit, time);
    remember(memo, found.start, found.end);
    return found;
  }

  [[gnu::noinline]] Period current_billing_period(UnixSeconds time, int billing_day) const {
    Memo& memo = billing_periods_[static_cast<std::size_t>(billing_day - 1)];
    const auto [start, end] = recall(memo);
    if (start <= time && time < end) return {start, end};
    const Month now = month(time);
    Period found = billing_period(now, billing_day);
    if (time < found.start) found = billing_period({now.index - 1}, billing_day);
    remember(memo, found.start, found.end);
    return found;
  }

  Period find_period(PeriodUnit unit, UnixSeconds time) const {
    const absl::CivilSecond local = zone_.At(absl::FromUnixSeconds(time)).cs;
    switch (unit) {
      case PeriodUnit::second:
        return {time, time + 1};
      case PeriodUnit::minute:
        return {time - local.second(), time - local.second() + 60};
      case PeriodUnit::hour: {
        // Counted in elapsed time: the hour that repeats when summer time ends is two periods.
        const UnixSeconds start = time - (local.minute() * 60 + local.second());
        return {start, start + 3600};
      }
      case PeriodUnit::day:
        return civil_period(absl::CivilDay(local), 1, time);
      case PeriodUnit::week:
        return civil_period(absl::PrevWeekday(absl::CivilDay(local) + 1, absl::Weekday::monday), 7,
                            time);
      case PeriodUnit::month:
        return civil_period(absl::CivilMonth(local), 1, time);
      case PeriodUnit::year:
        break;
    }
    return civil_period(absl::CivilYear(local), 1, time);
  }

  template <typename Civil>
  Period civil_period(Civil first, int length, UnixSeconds time) const {
    // Where clocks go back across midnight, the old date shows again after the new one has begun.
    if (start_of(first + length) <= time) first += length;
    return {start_of(first), start_of(first + length)};
  }

  absl::TimeZone zone_;
  mutable std::array<Memo, kPeriodUnitNames.size()> periods_{};
  mutable Memo minute_{};
  mutable std::array<Memo, 31> billing_periods_{};
};

}  // namespace tilegate
