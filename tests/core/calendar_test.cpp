#include "core/world.hpp"

namespace tilegate::test {
namespace {

absl::TimeZone zone_named(const char* name) {
  absl::TimeZone zone;
  EXPECT_TRUE(absl::LoadTimeZone(name, &zone));
  return zone;
}

UnixSeconds at(int year, int month, int day, int hour = 0, int minute = 0) {
  return utc(year, month, day, hour, minute) / kSecond;
}

TEST(Calendar, WeeksStartOnMondayAndYearsKnowLeapDays) {
  const Calendar calendar;
  EXPECT_EQ(calendar.period(PeriodUnit::week, at(2026, 12, 27, 23)).start, at(2026, 12, 21));
  EXPECT_EQ(calendar.period(PeriodUnit::week, at(2026, 12, 28)).start, at(2026, 12, 28));
  EXPECT_EQ(calendar.period(PeriodUnit::month, at(2028, 2, 29)).end, at(2028, 3, 1));
  EXPECT_EQ(calendar.period(PeriodUnit::year, at(2028, 2, 29)).end, at(2029, 1, 1));
}

TEST(Calendar, DaysFollowTheZoneThroughSummerTime) {
  const Calendar berlin(zone_named("Europe/Berlin"));
  const Period spring = berlin.period(PeriodUnit::day, at(2026, 3, 29, 12));
  EXPECT_EQ(spring.start, at(2026, 3, 28, 23));
  EXPECT_EQ(spring.end, at(2026, 3, 29, 22));
  EXPECT_EQ(berlin.minute_of_day(at(2026, 7, 1, 7, 30)), 9 * 60 + 30);
  EXPECT_EQ(berlin.month(at(2026, 6, 30, 22)), Month::of(2026, 7));
}

TEST(Calendar, PeriodsTileTimeInAwkwardZones) {
  for (const char* name : {"America/Havana", "Asia/Kathmandu", "Pacific/Kiritimati"}) {
    const Calendar calendar(zone_named(name));
    for (const PeriodUnit unit : {PeriodUnit::hour, PeriodUnit::day, PeriodUnit::month}) {
      UnixSeconds time = calendar.period(unit, at(2026, 1, 1)).start;
      while (time < at(2027, 1, 1)) {
        const Period period = calendar.period(unit, time);
        ASSERT_EQ(period.start, time) << name;
        ASSERT_LE(period.end - period.start, longest_period(unit)) << name;
        time = period.end;
      }
    }
  }
}

TEST(Calendar, EveryMonthUntil2100HasItsNumber) {
  const Calendar calendar(zone_named("Pacific/Kiritimati"));
  for (Month month = Month::of(2000, 1); month.year() < 2100; ++month.index) {
    ASSERT_EQ(calendar.month(at(month.year(), month.month(), 15)), month);
    ASSERT_GE(meter_expiry(month), at(month.year(), month.month() + 14, 2));
  }
}

}  // namespace
}  // namespace tilegate::test
