#pragma once

// Buckets and quotas through time, and under changing limits.

#include "tilegate/store/conformance/fixture.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes the cases.
namespace tilegate::conformance {

TEST_P(CounterStoreTest, BucketStartsFullAndNeverHoldsMoreThanItsBurst) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(1), 5));
  EXPECT_EQ(count_passing(acme, 9), 5);
  clock.advance(3 * kDay);
  EXPECT_EQ(count_passing(acme, 9), 5);
}

TEST_P(CounterStoreTest, ReceiptDatesABucketByTheChargesMonotonicClock) {
  clock.step_wall(kDay);
  const Party acme = consumer("acme", bucket_of(Rate::per_second(1), 5));
  ASSERT_TRUE(passes(acme, 5));
  const Receipt refusal = store->charge(charge_of(acme, 1));
  ASSERT_EQ(refusal.states.size(), 1U);
  EXPECT_EQ(refusal.states[0].bucket.updated, clock.now().monotonic);
}

TEST_P(CounterStoreTest, FractionsOfRefillAreKept) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(1), 2));
  ASSERT_TRUE(passes(acme, 2));
  int passed = 0;
  for (int step = 0; step < 100; ++step) {
    clock.advance(70'000);
    passed += count_passing(acme, 1);
  }
  EXPECT_EQ(passed, 7);
}

TEST_P(CounterStoreTest, LongIdleAtAHugeRateLeavesItExactlyFull) {
  const Party acme = consumer("acme", bucket_of(Rate(980'000'000, 10 * kSecond), 980'000'000));
  ASSERT_TRUE(passes(acme, 980'000'000));
  clock.advance(12 * kHour);
  EXPECT_EQ(tokens_of(acme), 980'000'000);
}

TEST_P(CounterStoreTest, LargestAmountsAreExact) {
  const Party acme =
      consumer("acme", {Bucket{Rate::per_second(Rate::kMaxPerSecond), kMaxUnits}, {{kMaxUnits}}});
  ASSERT_TRUE(passes(acme, kMaxUnits - 1));
  clock.advance(kDay + 1);
  EXPECT_EQ(tokens_of(acme), 1 + (kDay + 1) * 1000);
  EXPECT_FALSE(passes(acme, 2));
  EXPECT_TRUE(passes(acme, 1));
  expect_meter("acme", kMaxUnits);
}

TEST_P(CounterStoreTest, OnlyAFullBucketGoesIntoDebt) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(10), 10, 30));
  EXPECT_FALSE(passes(acme, 41));
  EXPECT_TRUE(passes(acme, 40));
  EXPECT_EQ(tokens_of(acme), -30);
  clock.advance(4 * kSecond - 1);
  EXPECT_FALSE(passes(acme, 11));
  clock.advance(1);
  EXPECT_TRUE(passes(acme, 11));
}

TEST_P(CounterStoreTest, TimeThatStepsBackCreditsNothingTwice) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(1), 10));
  ASSERT_TRUE(passes(acme, 10));
  int passed = 0;
  for (const Micros step : {2 * kSecond, -kSecond, kSecond}) {
    clock.advance(step);
    passed += count_passing(acme, 5);
  }
  EXPECT_EQ(passed, 2);
}

TEST_P(CounterStoreTest, BucketDatedFarAheadKeepsItsBalanceAndRefills) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(1), 10));
  ASSERT_TRUE(passes(acme, 10));
  clock.advance(-kHour);
  EXPECT_FALSE(passes(acme, 1));
  clock.advance(3 * kSecond);
  EXPECT_EQ(count_passing(acme, 5), 3);
}

TEST_P(CounterStoreTest, RaisedBurstAddsNoTokensAndLoweredOneClamps) {
  const auto with_burst = [](Units burst) {
    return consumer("acme", bucket_of(Rate::per_hour(1), burst));
  };
  ASSERT_TRUE(passes(with_burst(10), 2));
  EXPECT_EQ(tokens_of(with_burst(100)), 8);
  EXPECT_EQ(count_passing(with_burst(3), 9), 3);
}

TEST_P(CounterStoreTest, MonthlyQuotaResetsOnTheFirst) {
  clock.set(utc(2026, 12, 25));
  const Party acme = consumer("acme", quota_of(3));
  EXPECT_EQ(count_passing(acme, 5), 3);
  EXPECT_EQ(state_of(acme).quotas[0].period_end * kSecond, utc(2027, 1, 1));
  clock.set(utc(2027, 1, 1) - 1);
  EXPECT_FALSE(passes(acme, 1));
  clock.advance(1);
  EXPECT_EQ(count_passing(acme, 2), 2);
  expect_meter("acme", 3, Month::of(2026, 12));
  expect_meter("acme", 2, Month::of(2027, 1));
}

TEST_P(CounterStoreTest, TimeThatStepsBackReopensNoPeriod) {
  const Party acme = consumer("acme", quota_of(3, PeriodUnit::hour));
  ASSERT_TRUE(passes(acme, 3));
  clock.advance(-kSecond);
  EXPECT_FALSE(passes(acme, 1));
}

TEST_P(CounterStoreTest, QuotaDatedFarAheadKeepsItsCountAndResetsOnTime) {
  const Party acme = consumer("acme", quota_of(3, PeriodUnit::hour));
  ASSERT_TRUE(passes(acme, 3));
  clock.advance(-5 * kDay);
  EXPECT_FALSE(passes(acme, 1));
  clock.advance(kHour);
  EXPECT_TRUE(passes(acme, 3));
}

TEST_P(CounterStoreTest, EditedLimitAppliesAtOnce) {
  EXPECT_EQ(count_passing(consumer("acme", quota_of(30)), 20), 20);
  EXPECT_FALSE(passes(consumer("acme", quota_of(0)), 0));
  EXPECT_EQ(count_passing(consumer("acme", quota_of(150)), 200), 130);
}

TEST_P(CounterStoreTest, QuotasKeepTheirCountsWhenTheListIsEdited) {
  const Quota daily = {100, PeriodUnit::day};
  const Quota monthly = {100, PeriodUnit::month};
  ASSERT_TRUE(passes(consumer("acme", {{}, {monthly}}), 1));
  ASSERT_TRUE(passes(consumer("acme", {{}, {daily, monthly}}), 10));
  ASSERT_TRUE(passes(consumer("acme", {Bucket{Rate::per_second(1), 50}, {daily}}), 30));
  const AllowanceState state = state_of(consumer("acme", {{}, {monthly, daily}}));
  EXPECT_EQ(state.quotas[0].used, 11);
  EXPECT_EQ(state.quotas[1].used, 40);
}

TEST_P(CounterStoreTest, SoftQuotaCountsItsOverage) {
  const Party acme =
      consumer("acme", {{}, {{5, PeriodUnit::month, QuotaScope::domain, OnExceed::allow}}});
  EXPECT_EQ(count_passing(acme, 8), 8);
  EXPECT_EQ(used_by(acme), 8);
}

TEST_P(CounterStoreTest, AccountQuotaCountsAcrossDomains) {
  const Party acme = consumer(
      "acme", {{}, {{6, PeriodUnit::month}, {10, PeriodUnit::month, QuotaScope::account}}});
  EXPECT_TRUE(passes(acme, 6, "roads"));
  EXPECT_FALSE(passes(acme, 5, "imagery"));
  EXPECT_TRUE(passes(acme, 4, "imagery"));
  expect_meter("acme", 6, Month::of(2026, 6), "roads");
  expect_meter("acme", 4, Month::of(2026, 6), "imagery");
}

}  // namespace tilegate::conformance
// NOLINTEND(misc-definitions-in-headers)
