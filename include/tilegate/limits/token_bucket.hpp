#pragma once

// The token bucket, as pure functions of limits, state and time.

#include <absl/base/optimization.h>

#include <algorithm>
#include <numeric>

#include "tilegate/limits/units.hpp"

namespace tilegate {

namespace detail {
__extension__ using Int128 = __int128;
}

/// An exact rate of refill: `units()` every `period()`.
class Rate {
 public:
  static constexpr Units kMaxPerSecond = 1'000'000'000;
  static constexpr Micros kMaxPeriod = 3660 * kDay;

  constexpr Rate() = default;

  /// Equal rates get equal terms. Nearly all are a whole number a day and share that period, so
  /// the fraction of a token in a live bucket keeps its meaning when the rate is edited.
  constexpr Rate(Units units, Micros period) : units_(units), period_(period) {
    if (units <= 0 || period <= 0) return;
    const std::int64_t divisor = std::gcd(units, period);
    units_ /= divisor;
    period_ /= divisor;
    if (kDay % period_ == 0 && valid()) {
      units_ *= kDay / period_;
      period_ = kDay;
    }
    seconds_a_unit_ = static_cast<double>(period_) / static_cast<double>(units_) / kSecond;
  }

  static constexpr Rate per_second(Units units) { return {units, kSecond}; }
  static constexpr Rate per_minute(Units units) { return {units, kMinute}; }
  static constexpr Rate per_hour(Units units) { return {units, kHour}; }
  static constexpr Rate per_day(Units units) { return {units, kDay}; }

  constexpr Units units() const { return units_; }
  constexpr Micros period() const { return period_; }
  constexpr double seconds_a_unit() const { return seconds_a_unit_; }  ///< Not exact.

  /// Whether it is above zero and within the limits that every store counts exactly.
  constexpr bool valid() const {
    return units_ > 0 && units_ <= kMaxUnits && period_ > 0 && period_ <= kMaxPeriod &&
           units_ <= period_ * (kMaxPerSecond / kSecond);
  }

  friend constexpr bool operator==(Rate a, Rate b) {
    return a.units_ == b.units_ && a.period_ == b.period_;
  }
  friend constexpr bool operator!=(Rate a, Rate b) { return !(a == b); }

 private:
  Units units_ = 0;
  Micros period_ = kDay;
  double seconds_a_unit_ = 0;
};

/// A bucket's limits. They are apart from its state, so they can change under a live counter.
struct Bucket {
  Rate rate;
  Units burst = 0;      ///< Its size.
  Units overdraft = 0;  ///< How far one request may take a full bucket into debt.
};

struct BucketState {
  Units tokens = 0;           ///< Whole tokens; negative in debt.
  std::int64_t fraction = 0;  ///< The part of the next token, in 1/`rate.period()`.
  Micros updated = 0;         ///< When that was so, on the store's monotonic clock.
};

namespace detail {

struct Accrued {
  Units whole;
  std::int64_t fraction;
};

[[gnu::noinline]] constexpr Accrued accrue_widely(const Rate& rate, Micros elapsed,
                                                  std::int64_t fraction) {
  const Int128 parts = Int128{elapsed} * rate.units() + fraction;
  return {static_cast<Units>(std::min<Int128>(parts / rate.period(), INT64_MAX)),
          static_cast<std::int64_t>(parts % rate.period())};
}

/// The tokens that `fraction` of one grows to in the time `elapsed`.
constexpr Accrued accrue(const Rate& rate, Micros elapsed, std::int64_t fraction) {
  // A 128-bit division takes as long as the rest of a charge, and one by a constant is no division.
  Units parts = 0;
  if (ABSL_PREDICT_FALSE(rate.period() != kDay ||
                         __builtin_mul_overflow(elapsed, rate.units(), &parts) ||
                         __builtin_add_overflow(parts, fraction, &parts))) {
    return accrue_widely(rate, elapsed, fraction);
  }
  const auto whole = static_cast<Units>(static_cast<std::uint64_t>(parts) / kDay);
  return {whole, parts - whole * kDay};
}

/// How long `fraction` of a token takes to grow to `whole` of them, up to 2^62 microseconds.
constexpr Micros time_to_accrue(const Rate& rate, Units whole, std::int64_t fraction) {
  constexpr Micros kLongest = Micros{1} << 62;
  const Int128 parts = Int128{whole} * rate.period() - fraction + rate.units() - 1;
  if (ABSL_PREDICT_TRUE(parts < kLongest)) return static_cast<Micros>(parts) / rate.units();
  return static_cast<Micros>(std::min<Int128>(parts / rate.units(), kLongest));
}

}  // namespace detail

/// The longest wait that `wait_for` reports: a century.
inline constexpr Micros kLongestWait = 36'525 * kDay;

constexpr BucketState full_bucket(const Bucket& bucket, Micros now) {
  return {bucket.burst, 0, now};
}

/// The state at `now`. A time that steps back credits nothing twice. Needs a valid rate.
constexpr BucketState refill(const Bucket& bucket, BucketState state, Micros now) {
  if (state.updated - now > kClockTolerance) state.updated = now;
  const Micros elapsed = std::max<Micros>(now - state.updated, 0);
  const Micros updated = state.updated + elapsed;
  // A fraction that was counted in another rate's period must stay less than a token.
  const auto [whole, fraction] =
      detail::accrue(bucket.rate, elapsed, std::min(state.fraction, bucket.rate.period() - 1));
  if (whole >= bucket.burst - state.tokens) return full_bucket(bucket, updated);
  return {state.tokens + whole, fraction, updated};
}

/// The dearest request that the bucket can ever admit.
constexpr Units ceiling(const Bucket& bucket) { return bucket.burst + bucket.overdraft; }

/// Whether a refilled bucket admits `cost` now.
constexpr bool fits(const Bucket& bucket, const BucketState& state, Units cost) {
  return cost == 0 || (cost <= ceiling(bucket) && state.tokens >= std::min(cost, bucket.burst));
}

/// Whether a refilled bucket admits `cost` within `max_wait`, if nobody else spends meanwhile.
constexpr bool fits_within(const Bucket& bucket, const BucketState& state, Units cost,
                           Micros max_wait) {
  if (fits(bucket, state, cost)) return true;
  return max_wait > 0 && cost <= ceiling(bucket) &&
         detail::accrue(bucket.rate, max_wait, state.fraction).whole >=
             std::min(cost, bucket.burst) - state.tokens;
}

/// How long from `now` until a refilled bucket admits `cost`, which is at most its ceiling.
constexpr Micros wait_for(const Bucket& bucket, const BucketState& state, Units cost, Micros now) {
  if (fits(bucket, state, cost)) return 0;
  const Units short_by = std::min(cost, bucket.burst) - state.tokens;
  return std::min(
      detail::time_to_accrue(bucket.rate, short_by, state.fraction) + state.updated - now,
      kLongestWait);
}

/// A refilled bucket after `units` are given back.
constexpr BucketState credit(const Bucket& bucket, BucketState state, Units units) {
  state.tokens += units;
  return state.tokens < bucket.burst ? state : full_bucket(bucket, state.updated);
}

namespace detail {

/// The debt, 0 or more, that a bucket would have at `now` if it had not been charged since it was
/// in the state `reserved`.
constexpr Units debt_left(const Bucket& bucket, const BucketState& reserved, Micros now) {
  return std::max<Units>(-refill(bucket, reserved, now).tokens, 0);
}

}  // namespace detail
}  // namespace tilegate
