#pragma once

// The bound on anonymous counters.

#include "tilegate/store/conformance/fixture.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes the cases.
namespace tilegate::conformance {

TEST_P(CounterStoreTest, FloodDisplacesNoConsumerAndFreesNoThrottledCaller) {
  if (!GetParam().bounds_anonymous_callers) GTEST_SKIP() << kHasNoBound;
  const Allowance allowance = {Bucket{Rate::per_day(1), 100}, {Quota{1000}}};
  const Party acme = consumer("acme", allowance);
  const Party drained = anonymous(-1, allowance);
  const Party refused = anonymous(-2, allowance);
  const Party heavy = anonymous(-3, allowance);
  ASSERT_TRUE(passes(acme, 1));
  ASSERT_TRUE(passes(drained, 100));
  ASSERT_TRUE(passes(refused, 1));
  ASSERT_FALSE(passes(refused, 100));
  ASSERT_TRUE(passes(heavy, 40));

  const int flood = 20 * static_cast<int>(settings.anonymous_capacity);
  for (int i = 0; i < flood; ++i) ASSERT_TRUE(passes(anonymous(i, allowance), 2));

  EXPECT_EQ(tokens_of(acme), 99);
  EXPECT_EQ(tokens_of(drained), 0);
  EXPECT_EQ(tokens_of(refused), 99);
  EXPECT_EQ(tokens_of(heavy), 60);
  std::size_t remembered = 0;
  for (int i = 0; i < flood; ++i) remembered += used_by(anonymous(i, allowance)) > 0 ? 1U : 0U;
  EXPECT_LE(remembered, settings.anonymous_capacity);
}

TEST_P(CounterStoreTest, NewcomersShareOverflowCountersWhileAllAreThrottled) {
  if (!GetParam().bounds_anonymous_callers) GTEST_SKIP() << kHasNoBound;
  const Allowance allowance = quota_of(5, PeriodUnit::hour);
  const int capacity = static_cast<int>(settings.anonymous_capacity);
  int passed = 0;
  for (int i = 0; i < 20 * capacity; ++i) passed += passes(anonymous(i, allowance), 5) ? 1 : 0;
  EXPECT_GT(passed, capacity / 2);
  EXPECT_LE(passed, capacity + 1);

  const Receipt late = store->charge(charge_of(anonymous(-1, allowance), 1));
  EXPECT_EQ(late.status, ChargeStatus::refused);
  EXPECT_TRUE(late.overflowed);
  EXPECT_FALSE(passes(anonymous(0, allowance), 1));
  EXPECT_TRUE(passes(consumer("acme", allowance), 5));

  clock.advance(2 * kHour);
  const Receipt later = store->charge(charge_of(anonymous(-1, allowance), 1));
  EXPECT_EQ(later.status, ChargeStatus::charged);
  EXPECT_FALSE(later.overflowed);
}

}  // namespace tilegate::conformance
// NOLINTEND(misc-definitions-in-headers)
