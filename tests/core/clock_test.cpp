#include "tilegate/clock.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>

namespace tilegate {
namespace {

/// A clock, and a counter of three cycles a nanosecond. Reading the clock takes time.
class CycleClockTest : public testing::Test {
 protected:
  /// How far the result is ahead of the true time.
  std::int64_t lead_after(std::uint64_t nanoseconds, std::uint64_t interruption = 0) {
    time_ += nanoseconds;
    const auto read = [&] {
      ++readings;
      const std::uint64_t reading = time_ += 10;
      time_ += 10 + interruption;
      return reading;
    };
    const std::uint64_t result = clock_.now([&] { return 3 * time_ + jump; }, read);
    return static_cast<std::int64_t>(result - time_);
  }

  static constexpr auto kSpan = static_cast<std::int64_t>(detail::CycleClock::kSpan);
  std::uint64_t jump = 0;
  int readings = 0;

 private:
  detail::CycleClock clock_;
  std::uint64_t time_ = 1'000'000'000;
};

TEST_F(CycleClockTest, ReadsTheClockOnceASpanAndLagsByLessThanAMicrosecond) {
  for (int i = 0; i < 10'000; ++i) lead_after(100);  // The first pace is from a short time.
  readings = 0;
  for (int i = 0; i < 100'000; ++i) {
    const std::int64_t lead = lead_after(100);
    ASSERT_TRUE(lead <= 0 && lead > -1000) << lead;
  }
  EXPECT_NEAR(readings, 14, 1);
}

TEST_F(CycleClockTest, NeverLeadsWhereverItIsInterrupted) {
  std::mt19937_64 dice(1);
  for (int i = 0; i < 100'000; ++i) {
    const std::uint64_t pause = dice() % 1000 == 0 ? dice() % 10'000'000'000 : dice() % 50'000;
    ASSERT_LE(lead_after(pause, dice() % 4 == 0 ? dice() % 5'000'000 : 0), 0);
  }
}

TEST_F(CycleClockTest, ErrsByLessThanASpanWhenTheCounterJumps) {
  std::mt19937_64 dice(2);
  for (int i = 0; i < 100'000; ++i) {
    if (dice() % 100 == 0) jump = dice() >> dice() % 64;
    ASSERT_LT(std::abs(lead_after(dice() % 50'000)), kSpan);
  }
}

TEST(SystemClock, AgreesWithTheMachinesClocks) {
  const auto machine = [] {
    return Instant{
        static_cast<Micros>(detail::read_nanoseconds<std::chrono::system_clock>() / 1000),
        static_cast<Micros>(detail::read_nanoseconds<std::chrono::steady_clock>() / 1000)};
  };
  const SystemClock clock;
  for (int i = 0; i < 100'000; ++i) {
    const Instant before = machine();
    const Instant now = clock.now();
    ASSERT_GT(now.monotonic, before.monotonic - 3000);
    ASSERT_LT(now.monotonic, machine().monotonic + 3000);
    ASSERT_GT(now.wall, before.wall - kSecond);
  }
}

}  // namespace
}  // namespace tilegate
