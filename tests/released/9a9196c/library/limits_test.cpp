// tilegate/limits, the clocks, and the inline containers.

#include <xxhash.h>

#include "library/own_parts.hpp"
#include "site.hpp"
#include "tilegate/clock.hpp"
#include "tilegate/inline_list.hpp"
#include "tilegate/inline_text.hpp"
#include "tilegate/limits/allowance.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/limits/counters.hpp"
#include "tilegate/limits/key.hpp"
#include "tilegate/limits/quota.hpp"
#include "tilegate/limits/token_bucket.hpp"
#include "tilegate/limits/units.hpp"

namespace released {

static_assert(std::is_same_v<Units, std::int64_t> && std::is_same_v<Micros, std::int64_t> &&
              std::is_same_v<UnixSeconds, std::int64_t>);
static_assert(kMaxUnits == 1'000'000'000'000'000 && kMaxTotal == 8 * kMaxUnits);
static_assert(kSecond == 1'000'000 && kMinute == 60 * kSecond && kHour == 60 * kMinute &&
              kDay == 24 * kHour && kClockTolerance == kMinute && kLongestWait == 36'525 * kDay);
static_assert(kMaxQuotas >= 8 && kMaxNameSize >= 255 && kMeanMonth == 2'629'746);
static_assert(Price{1, 2}.bucket == 1 && Price{1, 2}.quota == 2);
static_assert(Price{1, 2} == Price{1, 2} && Price{1, 2} != Price{1, 3});
static_assert(seconds_rounded_up(kSecond + 1) == 2);
static_assert(Rate::kMaxPerSecond == 1'000'000'000 && Rate::kMaxPeriod == 3660 * kDay);
static_assert(Rate::per_second(1) == Rate::per_minute(60) &&
              Rate::per_hour(1) == Rate::per_day(24) && Rate(1, kHour) != Rate(2, kHour));
static_assert(!Rate().valid() && Rate::per_second(2).valid());
static_assert(Rate::per_day(5).units() == 5 && Rate::per_day(5).period() == kDay);
static_assert(Month::of(2026, 6) == Month{677} && Month{677} != Month{678});
static_assert(Month{677}.index == 677 && Month{677}.year() == 2026 && Month{677}.month() == 6);
static_assert(month_of(Period{kJune1, kJuly1}) == Month::of(2026, 6));
static_assert(meter_expiry(Month::of(2026, 6)) > kJuly1 + 396 * 86'400);
static_assert(longest_period(PeriodUnit::hour) == 3600 && add_to_total(5, -9) == 0);
static_assert(Instant{3 * kSecond + 1, 7}.unix_seconds() == 3);

TEST(Limits, Bucket) {
  const Bucket bucket{Rate::per_second(2), 10, 5};
  EXPECT_EACH((bucket.rate.seconds_a_unit(), bucket.burst, bucket.overdraft), 0.5, 10, 5);
  const BucketState given{1, 2, 3};
  EXPECT_EACH((given.tokens, given.fraction, given.updated), 1, 2, 3);

  const BucketState state = refill(bucket, BucketState{}, 2 * kSecond);
  EXPECT_EACH((state.tokens, state.updated, ceiling(bucket)), 4, 2 * kSecond, 15);
  EXPECT_EACH((fits(bucket, state, 4), fits(bucket, state, 5)), true, false);
  EXPECT_EQ(wait_for(bucket, state, 6, 2 * kSecond), kSecond);
  EXPECT_EACH((credit(bucket, state, 3).tokens, full_bucket(bucket, 0).tokens), 7, 10);
}

TEST(Limits, Quota) {
  const Quota soft{10, PeriodUnit::day, QuotaScope::account, OnExceed::allow};
  EXPECT_EACH((soft.limit, soft.unit, soft.scope, soft.on_exceed), 10, PeriodUnit::day,
              QuotaScope::account, OnExceed::allow);
  const Quota hard{10};
  EXPECT_EACH((hard.unit, hard.scope, hard.on_exceed), PeriodUnit::month, QuotaScope::domain,
              OnExceed::refuse);

  const QuotaState state{7, 100};
  EXPECT_EACH((remaining(hard, state), fits(hard, state, 4), fits(soft, state, 4)), 3, false, true);
  const QuotaState next = roll_over(hard, state, 100, 200);
  EXPECT_EACH((next.used, next.period_end), 0, 200);
}

TEST(Limits, Allowance) {
  const Allowance allowance{Bucket{Rate::per_second(1), 10}, {Quota{20}}};
  EXPECT_EACH((allowance.unlimited(), Allowance{}.unlimited()), false, true);
  AllowanceState state{full_bucket(*allowance.bucket, 0), {}};
  state.quotas.push_back({0, kJuly1});
  EXPECT_TRUE(fits(allowance, state, Price{6, 15}));
  spend(allowance, state, Price{6, 15});
  EXPECT_EACH((state.bucket.tokens, state.quotas[0].used), 4, 15);
  EXPECT_FALSE(fits(allowance, state, Price{1, 6}));
  EXPECT_EQ(ceiling(allowance), (Price{10, 20}));
  EXPECT_EQ(ceiling_exceeded(Price{10, 20}, Price{1, 21}), 20);

  const Counters counters{"rule", Key{1, 2}, allowance};
  EXPECT_EACH(
      (counters.name, counters.key.low, counters.key.high, counters.allowance.quotas.size()),
      "rule", 1, 2, 1);
}

TEST(Limits, Calendar) {
  const Calendar calendar;
  const std::vector<std::tuple<PeriodUnit, std::string_view, int>> units = {
      {PeriodUnit::second, "second", 1},       {PeriodUnit::minute, "minute", 60},
      {PeriodUnit::hour, "hour", 3600},        {PeriodUnit::day, "day", 86'400},
      {PeriodUnit::week, "week", 7 * 86'400},  {PeriodUnit::month, "month", 30 * 86'400},
      {PeriodUnit::year, "year", 365 * 86'400}};
  std::size_t number = 0;
  for (const auto& [unit, name, seconds] : units) {
    const Period period = calendar.period(unit, kNoon);
    EXPECT_EACH((period.end - period.start, to_string(unit), kPeriodUnitNames[number]), seconds,
                name, name);
    EXPECT_EQ(static_cast<std::size_t>(unit), number++);
  }
  EXPECT_EQ(calendar.month(kNoon), Month::of(2026, 6));
  EXPECT_EQ(calendar.zone(), absl::UTCTimeZone());
  EXPECT_EQ(Calendar(absl::FixedTimeZone(3600)).minute_of_day(kNoon), 13 * 60);
}

TEST(Limits, KeysAreTheSameInEveryRelease) {
  XXH64_hash_t seed = 1;
  for (const KeyKind kind :
       {KeyKind::consumer, KeyKind::channel, KeyKind::address, KeyKind::session, KeyKind::overflow,
        KeyKind::domain, KeyKind::counters}) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed("acme", 4, seed++);
    EXPECT_TRUE(Key::of(kind, "acme") == (Key{hash.low64, hash.high64}));
  }
  static_assert(Key{1, 2} + Key{3, 4} == Key{4, 6} && Key{1, 2} != Key{2, 1});
}

TEST(Clocks, FakeAndSystem) {
  FakeClock clock(10);
  clock.advance(5);
  clock.step_wall(100);
  EXPECT_EACH((clock.now().wall, clock.now().monotonic), 115, 15);
  clock.set(3);
  EXPECT_EACH((clock.now().wall, FakeClock().now().wall), 3, 0);
  EXPECT_NEAR(SystemClock().now().unix_seconds(), std::time(nullptr), 60);
}

TEST(InlineContainers, KeepTheirValues) {
  InlineList<Price, 3> list;
  list.push_back({1, 2});
  list.emplace_back(3, 4);
  list.emplace_back().quota = 6;
  list[0].quota = 9;
  const auto& fixed = list;
  EXPECT_EACH((list.size(), list.end() - list.begin(), fixed.end() - fixed.begin()), 3, 3, 3);
  EXPECT_EACH((fixed[0].quota, fixed[1].quota, fixed[2].quota), 9, 4, 6);
  list.clear();
  EXPECT_TRUE(list.empty());

  InlineText<4> text(std::string_view("tilegate"));
  EXPECT_EACH((text.view(), InlineText<4>().view()), "tile", "");
  text = std::string_view("map");
  EXPECT_EQ(std::string_view(text), "map");
}

}  // namespace released
