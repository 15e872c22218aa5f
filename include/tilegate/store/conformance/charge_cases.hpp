#pragma once

// Whose counters a charge touches, all or nothing, and each intent.

#include <atomic>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "tilegate/store/conformance/fixture.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes the cases.
namespace tilegate::conformance {

inline Allowance both(Units burst, Units limit) {
  return {Bucket{Rate::per_hour(1), burst}, {Quota{limit}}};
}

TEST_P(CounterStoreTest, ReceiptShowsTheCountersAfterTheCharge) {
  Charge charge =
      charge_of(consumer("acme", both(10, 20)), 0, "maps", channel("wms", both(30, 40)));
  charge.price = {3, 7};
  const Receipt receipt = store->charge(charge);
  ASSERT_EQ(receipt.status, ChargeStatus::charged);
  ASSERT_EQ(receipt.states.size(), 2U);
  EXPECT_FALSE(receipt.degraded);
  EXPECT_EQ(receipt.states[0].bucket.tokens, 7);
  EXPECT_EQ(receipt.states[0].bucket.updated, charge.now.monotonic);
  EXPECT_EQ(receipt.states[0].quotas[0].used, 7);
  EXPECT_EQ(receipt.states[1].bucket.tokens, 27);
  EXPECT_EQ(receipt.states[1].quotas[0].used, 7);
  expect_meter("acme", 7);
}

TEST_P(CounterStoreTest, RefusalByAnyCounterChargesNone) {
  const Party wms = channel("wms", both(1000, 1000));
  for (const Party& caller : {consumer("bucket", both(5, 50)), consumer("quota", both(50, 5))}) {
    ASSERT_TRUE(passes(caller, 5, "maps", wms));
    for (int i = 0; i < 100; ++i) ASSERT_FALSE(passes(caller, 1, "maps", wms));
    EXPECT_EQ(used_by(caller), 5);
    expect_meter(caller.owner.id.view(), 5);
  }
  EXPECT_EQ(tokens_of(wms), 990);
  EXPECT_EQ(used_by(wms), 10);
}

TEST_P(CounterStoreTest, ChannelsRefusalLeavesTheConsumerUntouched) {
  const Party wms = channel("wms", quota_of(4));
  const Party acme = consumer("acme", both(10, 10));
  ASSERT_TRUE(passes(consumer("other", {}), 3, "maps", wms));
  const Receipt receipt = store->charge(charge_of(acme, 2, "maps", wms));
  ASSERT_EQ(receipt.status, ChargeStatus::refused);
  ASSERT_EQ(receipt.states.size(), 2U);
  EXPECT_EQ(receipt.states[0].bucket.tokens, 10);
  EXPECT_EQ(receipt.states[1].quotas[0].used, 3);
  EXPECT_EQ(tokens_of(acme), 10);
  EXPECT_EQ(used_by(acme), 0);
  expect_meter("acme", 0);
}

TEST_P(CounterStoreTest, NoTwoOwnersDomainsOrRulesShareACounter) {
  const Allowance one = quota_of(1);
  EXPECT_TRUE(passes(consumer("a:b", one), 1, "c"));
  EXPECT_TRUE(passes(consumer("a", one), 1, "b:c"));
  EXPECT_TRUE(passes(consumer("c", one), 1, "a:b"));
  EXPECT_TRUE(passes(consumer("a", one), 1, "c", channel("a", one)));
  EXPECT_TRUE(passes({Owner::consumer("a"), one, "office/all-day"}, 1, "c"));
  EXPECT_TRUE(passes(consumer("7", one), 1));
  EXPECT_TRUE(passes(anonymous(7, one), 1));
}

TEST_P(CounterStoreTest, AnyNameIsEnforcedAndListedAsItIs) {
  const std::string longest(kMaxNameSize, 'x');
  for (const std::string& name :
       {std::string("a}{b"), std::string("{}"), std::string("Zürich *?[%"),
        std::string("a\0\r\n\xFF", 5), longest}) {
    EXPECT_TRUE(passes(consumer(name, quota_of(2)), 2, name, channel(name, quota_of(9))));
    EXPECT_FALSE(passes(consumer(name, quota_of(2)), 1, name));
    expect_meter(name, 2, Month::of(2026, 6), name);
  }
}

TEST_P(CounterStoreTest, MeterCountsAcrossRulesAndWithoutLimits) {
  if (store->admin() == nullptr) GTEST_SKIP() << "without `admin`, no case can check a meter";
  ASSERT_TRUE(passes(consumer("acme", {}), 5));
  ASSERT_TRUE(passes({Owner::consumer("acme"), quota_of(9), "office/all-day"}, 2));
  expect_meter("acme", 7);
  clock.set(utc(2027, 7, 31));
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(passes(consumer("acme", {}), 1, std::to_string(i)));
  expect_meter("acme", 7);
}

TEST_P(CounterStoreTest, ReadChangesNothing) {
  const Party acme = consumer("acme", both(5, 5));
  EXPECT_EQ(ask(charge_of(acme, 5), Intent::read).status, ChargeStatus::charged);
  EXPECT_EQ(ask(charge_of(acme, 6), Intent::read).status, ChargeStatus::refused);
  EXPECT_EQ(tokens_of(acme), 5);
  EXPECT_EQ(used_by(acme), 0);
  expect_meter("acme", 0);
}

TEST_P(CounterStoreTest, ShadowMetersWhatDoesNotFitAndSpendsNothingOnIt) {
  const Party acme = consumer("acme", both(5, 5));
  EXPECT_EQ(ask(charge_of(acme, 4), Intent::shadow).status, ChargeStatus::charged);
  EXPECT_EQ(ask(charge_of(acme, 3), Intent::shadow).status, ChargeStatus::refused);
  EXPECT_EQ(tokens_of(acme), 1);
  EXPECT_EQ(used_by(acme), 4);
  expect_meter("acme", 7);
}

TEST_P(CounterStoreTest, RecordCountsPastTheLimitAndLeavesTheBucket) {
  const Party acme = consumer("acme", both(5, 5));
  EXPECT_EQ(ask(charge_of(acme, 8), Intent::record).status, ChargeStatus::charged);
  EXPECT_EQ(tokens_of(acme), 5);
  EXPECT_EQ(used_by(acme), 8);
  expect_meter("acme", 8);
}

TEST_P(CounterStoreTest, LateRecordGoesToItsOwnPeriod) {
  const Party acme = consumer("acme", quota_of(50));
  const Charge in_june = charge_of(acme, 8);
  clock.set(utc(2026, 7, 2));
  ASSERT_TRUE(passes(acme, 1));
  EXPECT_EQ(ask(in_june, Intent::record).status, ChargeStatus::charged);
  EXPECT_EQ(used_by(acme), 1);
  expect_meter("acme", 8, Month::of(2026, 6));
  expect_meter("acme", 1, Month::of(2026, 7));
}

TEST_P(CounterStoreTest, RefundReachesEveryCounter) {
  const Party acme = consumer("acme", both(10, 10));
  const Party wms = channel("wms", both(20, 20));
  const Charge charge = charge_of(acme, 8, "maps", wms);
  store->refund(charge, store->charge(charge), {clock.now(), 2, 5, 5});
  EXPECT_EQ(tokens_of(acme), 4);
  EXPECT_EQ(used_by(acme), 3);
  EXPECT_EQ(tokens_of(wms), 14);
  EXPECT_EQ(used_by(wms), 3);
  expect_meter("acme", 3);
}

TEST_P(CounterStoreTest, RefundOverfillsNoBucketAndGoesToThePeriodCharged) {
  const Party acme = consumer("acme", both(10, 10));
  const Charge charge = charge_of(acme, 8);
  const Receipt receipt = store->charge(charge);
  clock.set(utc(2026, 7, 1));
  ASSERT_TRUE(passes(acme, 2));
  store->refund(charge, receipt, {clock.now(), 8, 8, 8});
  EXPECT_EQ(tokens_of(acme), 10);
  EXPECT_EQ(used_by(acme), 2);
  expect_meter("acme", 0, Month::of(2026, 6));
  expect_meter("acme", 2, Month::of(2026, 7));
}

TEST_P(CounterStoreTest, CallbackComesOnceAndNeedsNothingOfTheCallers) {
  const Party acme = consumer("acme", quota_of(30));
  std::vector<std::promise<ChargeStatus>> answers(50);
  for (auto& answer : answers) {
    store->charge_async(charge_of(acme, 1),
                        [&answer](const Receipt& receipt) { answer.set_value(receipt.status); });
  }
  int charged = 0;
  for (auto& answer : answers) charged += answer.get_future().get() == ChargeStatus::charged;
  EXPECT_EQ(charged, 30);
}

TEST_P(CounterStoreTest, NoInterleavingOverdraws) {
  const Party wms = channel("wms", quota_of(1000));
  std::atomic<int> passed{0};
  std::vector<std::thread> threads(8);
  bool even = false;
  for (std::thread& thread : threads) {
    even = !even;
    thread = std::thread([&, name = even ? "even" : "odd"] {
      for (int i = 0; i < 50; ++i) passed += passes(consumer(name, both(150, 100)), 1, "maps", wms);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(passed, 200);
  EXPECT_EQ(used_by(wms), 200);
  expect_meter("even", 100);
  expect_meter("odd", 100);
}

}  // namespace tilegate::conformance
// NOLINTEND(misc-definitions-in-headers)
