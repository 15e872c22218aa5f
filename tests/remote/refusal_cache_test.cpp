#include "remote/fixture.hpp"

namespace tilegate::remote {
namespace {

class RefusalCacheTest : public DecoratorTest {
 protected:
  ChargeStatus ask(const Party& caller, Units cost) const {
    return store->charge(charge_of(caller, cost)).status;
  }

  const Party acme = consumer("acme", quota_of(10));
  Store store = open();
};

TEST_F(RefusalCacheTest, HammeringAnExhaustedQuotaCostsOneCallASecond) {
  ASSERT_EQ(served(truth, acme, 10), 10);
  for (int i = 0; i < 5000; ++i, clock.advance(1000)) ASSERT_EQ(served(store, acme, 1), 0);
  EXPECT_EQ(network->calls, 5);
  EXPECT_EQ(store->activity().cached_refusals, 4995U);

  const Receipt receipt = store->charge(charge_of(acme));
  EXPECT_FALSE(receipt.degraded);
  EXPECT_EQ(store->charge(charge_of(acme)).states[0].quotas[0].used, 10);
}

TEST_F(RefusalCacheTest, HammeringABucketGetsEveryTokenAndCostsACallForEach) {
  const Party crawler = anonymous(1, bucket_of(Rate::per_second(10), 5));
  int passed = 0;
  for (int i = 0; i <= 10'000; ++i, clock.advance(1000)) passed += served(store, crawler, 1);
  EXPECT_EQ(passed, 105);
  EXPECT_EQ(network->calls, 106);
}

TEST_F(RefusalCacheTest, OneNewTokenLetsOneOfManyWaitingRequestsThrough) {
  const Party crawler = consumer("acme", bucket_of(Rate::per_second(10), 1));
  ASSERT_EQ(served(store, crawler, 2), 1);
  clock.advance(kSecond / 10);
  network->hold();
  int answers = 0;
  for (int i = 0; i < 64; ++i) {
    store->charge_async(charge_of(crawler), [&](const Receipt&) { ++answers; });
  }
  EXPECT_EQ(answers, 63);
  network->release();
  EXPECT_EQ(meter(), 2);
}

TEST_F(RefusalCacheTest, AdmitsAndBillsNothingByItself) {
  ASSERT_EQ(ask(acme, 6), ChargeStatus::charged);
  ASSERT_EQ(ask(acme, 6), ChargeStatus::refused);
  ASSERT_EQ(served(truth, acme, 4), 4);
  EXPECT_EQ(ask(acme, 1), ChargeStatus::refused) << "it would fit the remembered balance";
  store = open();
  EXPECT_EQ(ask(acme, 1), ChargeStatus::refused) << "a new process has lost nothing";
  EXPECT_EQ(meter(), 10);
}

TEST_F(RefusalCacheTest, CheaperRequestPasses) {
  ASSERT_EQ(ask(acme, 6), ChargeStatus::charged);
  ASSERT_EQ(ask(acme, 6), ChargeStatus::refused);
  EXPECT_EQ(ask(acme, 4), ChargeStatus::charged);
}

TEST_F(RefusalCacheTest, RaisedLimitNewPeriodAndOwnRefundAreFeltAtOnce) {
  clock.set(utc(2026, 7, 1) - 1);
  const Charge first = charge_of(acme, 10);
  const Receipt receipt = store->charge(first);
  ASSERT_EQ(served(store, acme, 2), 0);
  store->refund(first, receipt, {clock.now(), 1, 1, 1});
  EXPECT_EQ(served(store, acme, 3), 1);
  EXPECT_EQ(served(store, consumer("acme", quota_of(12)), 5), 2);
  clock.advance(1);
  EXPECT_EQ(served(store, acme, 12), 10);
}

TEST_F(RefusalCacheTest, AnotherProcessesRefundIsFeltWithinASecond) {
  const Charge first = charge_of(acme, 10);
  const Receipt receipt = truth->charge(first);
  ASSERT_EQ(served(store, acme, 1), 0);
  truth->refund(first, receipt, {clock.now(), 5, 5, 5});
  clock.advance(kSecond - 1);
  EXPECT_EQ(served(store, acme, 1), 0);
  clock.advance(1);
  EXPECT_EQ(served(store, acme, 9), 5);
}

TEST_F(RefusalCacheTest, ChannelsRefusalHoldsOnlyForThatChannel) {
  EXPECT_EQ(served(store, acme, 50, FailMode::open, channel("wms", quota_of(2))), 2);
  EXPECT_EQ(network->calls, 3);
  EXPECT_EQ(served(store, acme, 1), 1);
}

TEST_F(RefusalCacheTest, ShadowIsAlwaysMetered) {
  ASSERT_EQ(served(store, acme, 12), 10);
  Charge charge = charge_of(acme);
  charge.intent = Intent::shadow;
  for (int i = 0; i < 5; ++i) store->charge(charge);
  EXPECT_EQ(meter(), 15);
}

TEST_F(RefusalCacheTest, LocalRefusalInAnOutageIsNotRemembered) {
  network->fault = Fault::down;
  ASSERT_EQ(served(store, acme, 12, FailMode::local), 10);
  network->fault = Fault::none;
  EXPECT_FALSE(store->charge(charge_of(acme, 1, FailMode::local)).degraded);
}

TEST_F(RefusalCacheTest, FloodIsBoundedAndLeavesRoomASecondLater) {
  constexpr int kFlood = 20'000;
  for (int i = 0; i < kFlood; ++i) served(store, anonymous(i, quota_of(0)), 2);
  EXPECT_LE(store->activity().cached_refusals, 16'384U);
  clock.advance(kSecond);
  network->calls = 0;
  served(store, anonymous(-1, quota_of(0)), 5);
  EXPECT_EQ(network->calls, 1);
}

TEST_F(RefusalCacheTest, CanBeTurnedOff) {
  store = open("refusal_cache=0s");
  EXPECT_EQ(served(store, acme, 30), 10);
  EXPECT_EQ(network->calls, 30);
}

}  // namespace
}  // namespace tilegate::remote
