#pragma once

// Charges of more than two claims, for a store whose `max_claims` says that it takes them.

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "tilegate/store/conformance/fixture.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes the cases.
namespace tilegate::conformance {

/// A consumer, its key, a visitor and a channel, of whom the one at `tightest` has the least.
inline std::vector<Party> stack_of(const std::string& name, std::size_t tightest) {
  const auto allowance = [&](std::size_t place) {
    return Allowance{Bucket{Rate::per_day(1), 100}, {Quota{place == tightest ? 10 : 100}}};
  };
  return {consumer(name, allowance(0)),
          {Owner::consumer(name), allowance(1), "key:website/default/all-day"},
          {anonymous(1, {}).owner, allowance(2), "visitor:" + name},
          channel(name, allowance(3))};
}

TEST_P(CounterStoreTest, StackedClaimsAreChargedTogetherOrNotAtAll) {
  if (store->max_claims() < kMaxClaims) GTEST_SKIP() << kTakesFewerClaims;
  for (std::size_t tightest = 0; tightest < kMaxClaims; ++tightest) {
    const std::string name = "site " + std::to_string(tightest);
    const Charge charge = make_stacked_charge(clock.now(), stack_of(name, tightest), 6);
    const Receipt first = store->charge(charge);
    ASSERT_EQ(first.status, ChargeStatus::charged);
    const Receipt second = store->charge(charge);
    EXPECT_EQ(second.status, ChargeStatus::refused);
    for (const Receipt& receipt : {first, second, ask(charge, Intent::read)}) {
      ASSERT_EQ(receipt.states.size(), kMaxClaims);
      for (const AllowanceState& state : receipt.states) {
        EXPECT_EQ(state.bucket.tokens, 94) << name;
        EXPECT_EQ(state.quotas[0].used, 6) << name;
      }
    }
    expect_meter(name, 6);

    store->refund(charge, first, {clock.now(), 1, 2, 2});
    for (const AllowanceState& state : ask(charge, Intent::read).states) {
      EXPECT_EQ(state.bucket.tokens, 95) << name;
      EXPECT_EQ(state.quotas[0].used, 4) << name;
    }
    expect_meter(name, 4);
  }
}

TEST_P(CounterStoreTest, RacingStackedChargesOverdrawNoneAndAgree) {
  if (store->max_claims() < kMaxClaims) GTEST_SKIP() << kTakesFewerClaims;
  const std::vector<Party> stack = stack_of("site", 3);
  const Charge charge = make_stacked_charge(clock.now(), stack, 1);
  std::atomic<Units> passed{0};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 25; ++i)
        passed += store->charge(charge).status == ChargeStatus::charged ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(passed, 10);
  for (const Party& party : stack) EXPECT_EQ(used_by(party), 10) << party.counters;
  expect_meter("site", 10);
}

TEST_P(CounterStoreTest, AVisitorsEmptyBucketSetsTheWaitOfAReservation) {
  if (store->max_claims() < kMaxClaims) GTEST_SKIP() << kTakesFewerClaims;
  if (!GetParam().reserves) GTEST_SKIP() << "`Subject::reserves` is false";
  std::vector<Party> stack = stack_of("site", kMaxClaims);
  stack[2].allowance = bucket_of(Rate::per_second(1), 5);
  Charge charge = make_stacked_charge(clock.now(), stack, 4);
  charge.max_wait = 5 * kSecond;
  EXPECT_EQ(store->charge(charge).wait, 0);
  EXPECT_EQ(store->charge(charge).wait, 3 * kSecond);
  EXPECT_EQ(store->charge(charge).status, ChargeStatus::refused);
  EXPECT_EQ(used_by(stack[1]), 8);
}

TEST_P(CounterStoreTest, CountersOfOneOwnerThatHaveLainIdleAreAllChargedAgain) {
  if (store->max_claims() < kMaxClaims) GTEST_SKIP() << kTakesFewerClaims;
  std::vector<Party> stack = stack_of("site", kMaxClaims);
  ASSERT_TRUE(passes(stack[1], 1));
  clock.advance(40 * kDay);  // So that the store may drop the key's counters to make new ones.
  ASSERT_EQ(store->charge(make_stacked_charge(clock.now(), stack, 7)).status,
            ChargeStatus::charged);
  for (const Party& party : stack) EXPECT_EQ(used_by(party), 7) << party.counters;
}

TEST_P(CounterStoreTest, VisitorsWithoutRoomShareCountersAndTheirConsumerIsBilledOnce) {
  if (store->max_claims() < kMaxClaims) GTEST_SKIP() << kTakesFewerClaims;
  if (!GetParam().bounds_anonymous_callers) GTEST_SKIP() << kHasNoBound;
  std::vector<Party> stack = stack_of("site", kMaxClaims);
  for (Party& party : stack) party.allowance = quota_of(1'000'000);
  stack[2].allowance = quota_of(5, PeriodUnit::hour);
  const int capacity = static_cast<int>(settings.anonymous_capacity);
  Units passed = 0;
  Receipt last;
  for (int i = 0; i < 10 * capacity; ++i) {
    stack[2].owner = anonymous(i, {}).owner;
    last = store->charge(make_stacked_charge(clock.now(), stack, 5));
    passed += last.status == ChargeStatus::charged ? 1 : 0;
  }
  EXPECT_EQ(last.status, ChargeStatus::refused);
  EXPECT_TRUE(last.overflowed);
  EXPECT_LE(passed, capacity + 1);
  for (const std::size_t named : {0U, 1U, 3U}) EXPECT_EQ(used_by(stack[named]), 5 * passed);
  expect_meter("site", 5 * passed);
}

}  // namespace tilegate::conformance
// NOLINTEND(misc-definitions-in-headers)
