#include "http/allocations.hpp"
#include "remote/fixture.hpp"

namespace tilegate::remote {
namespace {

class FailModeTest : public DecoratorTest {
 protected:
  FailModeTest() { network->fault = Fault::down; }

  void recover() {
    network->fault = Fault::none;
    idle({store});
  }

  const Party acme = consumer("acme", quota_of(10));
  Store store = open();
};

TEST_F(FailModeTest, OpenServesEverythingAndInventsNoBalance) {
  EXPECT_EQ(served(store, acme, 25), 25);
  const Receipt receipt = store->charge(charge_of(acme));
  EXPECT_TRUE(receipt.degraded);
  EXPECT_TRUE(receipt.states.empty());
  EXPECT_EQ(store->activity().degraded_charges, 26U);
}

TEST_F(FailModeTest, RefundThatFindsNoMemoryWaitsInTheJournal) {
  recover();
  const Charge charge = charge_of(acme, 7);
  const Receipt receipt = store->charge(charge);
  ASSERT_EQ(meter(), 7);
  http::set_out_of_memory(true);
  store->refund(charge, receipt, {clock.now(), 0, 5, 5});
  http::set_out_of_memory(false);
  EXPECT_EQ(store->activity().journal_units, 5U);
  idle({store});
  EXPECT_EQ(meter(), 2);
  EXPECT_EQ(used(acme), 2);
}

TEST_F(FailModeTest, ServedUnitsReachQuotasAndMeterExactlyOnce) {
  const Party wms = channel("wms", quota_of(100));
  const Party both =
      consumer("acme", {Bucket{Rate::per_day(1), 50}, {{10}, {99, PeriodUnit::day}}});
  ASSERT_EQ(served(store, both, 25, FailMode::open, wms), 25);
  idle({store}, 10 * kSecond);
  EXPECT_EQ(store->activity().journal_units, 25U);
  EXPECT_EQ(store->activity().journal_entries, 4U);

  recover();
  idle({store});
  EXPECT_EQ(meter(), 25);
  EXPECT_EQ(used(both), 25);
  EXPECT_EQ(true_state(both).quotas[1].used, 25);
  EXPECT_EQ(true_state(both).bucket.tokens, 50);
  EXPECT_EQ(used(wms), 25);
  EXPECT_EQ(store->activity().journal_entries, 0U);
  EXPECT_EQ(store->activity().written_back_units, 25U);
  EXPECT_EQ(served(store, both, 1), 0);
}

TEST_F(FailModeTest, StackedQuotasAreAllWrittenBack) {
  Allowance most;
  for (const PeriodUnit unit :
       {PeriodUnit::day, PeriodUnit::week, PeriodUnit::month, PeriodUnit::year}) {
    most.quotas.push_back({100, unit, QuotaScope::domain});
    most.quotas.push_back({100, unit, QuotaScope::account});
  }
  const std::vector<Party> stack = {consumer("acme", most),
                                    {Owner::consumer("acme"), most, "key:website/default/all-day"},
                                    anonymous(1, most),
                                    channel("wms", most)};
  Charge charge = conformance::make_stacked_charge(clock.now(), stack, 60);
  charge.on_failure = FailMode::local;
  const Receipt receipt = store->charge(charge);
  ASSERT_EQ(receipt.status, ChargeStatus::charged);
  ASSERT_EQ(store->charge(charge).status, ChargeStatus::refused);
  store->refund(charge, receipt, {clock.now(), 0, 10, 10});

  recover();
  idle({store});
  EXPECT_EQ(meter(), 50);
  for (const Party& party : stack) {
    for (const QuotaState& quota : true_state(party).quotas) EXPECT_EQ(quota.used, 50);
  }
}

TEST_F(FailModeTest, FlushThatFailedCanBeRepeated) {
  ASSERT_EQ(served(store, acme, 3), 3);
  store->flush_pending();
  EXPECT_EQ(store->activity().journal_units, 3U);
  network->fault = Fault::none;
  store->flush_pending();
  EXPECT_EQ(meter(), 3);
}

TEST_F(FailModeTest, UnitsGoToThePeriodInWhichTheyWereServed) {
  ASSERT_EQ(served(store, acme, 3), 3);
  clock.set(utc(2026, 7, 1));
  ASSERT_EQ(served(store, acme, 4), 4);
  recover();
  EXPECT_EQ(meter("acme", Month::of(2026, 6)), 3);
  EXPECT_EQ(meter("acme", Month::of(2026, 7)), 4);
  EXPECT_EQ(used(acme), 4);
}

TEST_F(FailModeTest, ClosedServesNothingAndLeavesNothingToLose) {
  const Receipt receipt = store->charge(charge_of(acme, 1, FailMode::closed));
  EXPECT_EQ(receipt.status, ChargeStatus::unavailable);
  EXPECT_TRUE(receipt.degraded);
  EXPECT_EQ(served(store, acme, 5, FailMode::closed), 0);
  EXPECT_EQ(store->activity().journal_entries, 0U);
  recover();
  EXPECT_EQ(meter(), 0);
  EXPECT_EQ(served(store, acme, 15, FailMode::closed), 10);
}

TEST_F(FailModeTest, LocalGivesEachProcessOneAllowance) {
  ASSERT_EQ(served(truth, acme, 10), 10);
  const Store other = open();
  EXPECT_EQ(served(store, acme, 15, FailMode::local), 10);
  EXPECT_EQ(served(other, acme, 15, FailMode::local), 10);
  EXPECT_TRUE(store->charge(charge_of(acme, 1, FailMode::local)).degraded);
  recover();
  idle({other});
  EXPECT_EQ(meter(), 30);

  network->fault = Fault::down;
  EXPECT_EQ(served(store, acme, 1, FailMode::local), 0) << "a second outage gives no second one";
}

TEST_F(FailModeTest, LocalRefusesOnlyWhatTheLimitsRefuse) {
  const Party steady = consumer("acme", bucket_of(Rate::per_second(2), 5));
  EXPECT_EQ(served(store, steady, 9, FailMode::local), 5);
  clock.advance(kSecond);
  EXPECT_EQ(served(store, steady, 9, FailMode::local), 2);
}

TEST_F(FailModeTest, UnknownChargeIsCountedAndNeverWrittenBack) {
  for (const FailMode mode : {FailMode::open, FailMode::local, FailMode::closed}) {
    network->fault = Fault::reply_lost;
    store->charge(charge_of(acme, 1, mode));
    network->fault = Fault::request_lost;
    store->charge(charge_of(acme, 2, mode));
  }
  recover();
  EXPECT_EQ(meter(), 3);
  EXPECT_EQ(store->activity().unknown_charges, 6U);
  EXPECT_EQ(store->activity().unknown_units, 9U);
}

TEST_F(FailModeTest, LocalLimitsHoldForUnknownChargesToo) {
  network->fault = Fault::request_lost;
  EXPECT_EQ(served(store, acme, 15, FailMode::local), 10);
}

TEST_F(FailModeTest, UnansweredWriteBackIsNotRepeated) {
  ASSERT_EQ(served(store, consumer("acme", {}), 7), 7);
  network->before_charge = [&](const Charge& charge) {
    network->fault = charge.intent == Intent::record ? Fault::reply_lost : Fault::none;
  };
  idle({store}, 5 * kSecond);
  EXPECT_EQ(meter(), 7);
  EXPECT_EQ(store->activity().unknown_units, 7U);
}

TEST_F(FailModeTest, WriteBackThatWasNotSentIsTriedAgain) {
  ASSERT_EQ(served(store, acme, 7), 7);
  network->before_charge = [&](const Charge& charge) {
    network->fault = charge.intent == Intent::record ? Fault::down : Fault::none;
  };
  idle({store});
  EXPECT_EQ(meter(), 0);
  network->before_charge = nullptr;
  recover();
  EXPECT_EQ(meter(), 7);
}

TEST_F(FailModeTest, NothingIsRiskedOnAStoreThatDoesNotAnswer) {
  ASSERT_EQ(served(store, acme, 7), 7);
  network->fault = Fault::request_lost;
  network->calls = 0;
  idle({store}, 10 * kSecond);
  EXPECT_LE(network->calls, 21);
  recover();
  EXPECT_EQ(meter(), 7);

  network->calls = 0;
  idle({store}, kMinute);
  EXPECT_EQ(network->calls, 0);
}

TEST_F(FailModeTest, RefundFindsItsUnitsBeforeAndAfterTheWriteBack) {
  const Charge charge = charge_of(acme, 10, FailMode::local);
  const Receipt receipt = store->charge(charge);
  store->refund(charge, receipt, {clock.now(), 3, 3, 3});
  EXPECT_EQ(served(store, acme, 5, FailMode::local), 3);
  recover();
  EXPECT_EQ(meter(), 10);
  store->refund(charge, receipt, {clock.now(), 4, 4, 4});
  EXPECT_EQ(meter(), 6);
  EXPECT_EQ(used(acme), 6);
}

TEST_F(FailModeTest, RefundOfAChargeFromBeforeTheOutageWaitsInTheJournal) {
  recover();
  const Charge charge = charge_of(acme, 4);
  const Receipt receipt = store->charge(charge);
  network->fault = Fault::down;
  store->refund(charge, receipt, {clock.now(), 3, 3, 3});
  EXPECT_EQ(store->activity().journal_units, 3U);
  EXPECT_EQ(meter(), 4);
  recover();
  EXPECT_EQ(meter(), 1);
  EXPECT_EQ(used(acme), 1);
  EXPECT_EQ(store->activity().journal_entries, 0U);
}

TEST_F(FailModeTest, UnansweredRefundIsCountedAndNotRepeated) {
  recover();
  const Charge charge = charge_of(acme, 9);
  const Receipt receipt = store->charge(charge);
  network->fault = Fault::reply_lost;
  store->refund(charge, receipt, {clock.now(), 4, 4, 4});
  recover();
  EXPECT_EQ(meter(), 5);
  EXPECT_EQ(store->activity().unknown_units, 4U);
}

TEST_F(FailModeTest, RefundDoesNotOvertakeItsChargeWhileThatIsBeingSent) {
  const Charge charge = charge_of(acme, 4);
  const Receipt receipt = store->charge(charge);
  bool refunded = false;
  network->before_charge = [&](const Charge& sent) {
    if (sent.intent != Intent::record || std::exchange(refunded, true)) return;
    store->refund(charge, receipt, {clock.now(), 3, 3, 3});
  };
  recover();
  ASSERT_TRUE(refunded);
  EXPECT_EQ(meter(), 1);
  EXPECT_EQ(used(acme), 1);
}

TEST_F(FailModeTest, CounterThatFailsForLongKeepsToItsRoomInTheJournal) {
  const Party unlimited = consumer("acme", {});
  int requests = served(store, unlimited, 1);
  network->before_charge = [&](const Charge& sent) {
    network->fault = sent.intent == Intent::read ? Fault::none : Fault::down;
    if (sent.intent == Intent::record) requests += served(store, unlimited, 1);
  };
  idle({store}, 2 * kMinute);
  EXPECT_GT(requests, 100);
  EXPECT_EQ(store->activity().journal_entries, 1U);
  network->before_charge = nullptr;
  recover();
  EXPECT_EQ(meter(), requests);
}

TEST_F(FailModeTest, ShadowIsMeteredAndSpendsOnlyWhatFits) {
  Charge charge = charge_of(acme, 6, FailMode::local);
  charge.intent = Intent::shadow;
  EXPECT_EQ(store->charge(charge).status, ChargeStatus::charged);
  EXPECT_EQ(store->charge(charge).status, ChargeStatus::refused);
  recover();
  EXPECT_EQ(meter(), 12);
  EXPECT_EQ(used(acme), 6);
}

TEST_F(FailModeTest, ReadsAndRecordsAreToldOfTheFailure) {
  for (const Intent intent : {Intent::read, Intent::record}) {
    Charge charge = charge_of(acme, 1, FailMode::local);
    charge.intent = intent;
    EXPECT_EQ(store->charge(charge).status, ChargeStatus::unavailable);
  }
  EXPECT_EQ(store->activity().journal_entries, 0U);
}

TEST_F(FailModeTest, CallbackFormDoesNotWaitAndMayOutliveTheStore) {
  network->hold();
  std::vector<Receipt> receipts;
  store->charge_async(charge_of(acme), [&](const Receipt& each) { receipts.push_back(each); });
  store.reset();
  EXPECT_TRUE(receipts.empty());
  network->release();
  ASSERT_EQ(receipts.size(), 1U);
  EXPECT_EQ(receipts[0].status, ChargeStatus::charged);
  EXPECT_TRUE(receipts[0].degraded);
}

TEST_F(FailModeTest, ClosingWritesBackIfItCan) {
  ASSERT_EQ(served(store, acme, 7), 7);
  network->fault = Fault::none;
  store.reset();
  EXPECT_EQ(meter(), 7);
}

TEST_F(FailModeTest, ProcessThatEndsInTheOutageLosesItsJournal) {
  ASSERT_EQ(served(store, acme, 7, FailMode::local), 7);
  store.reset();
  store = open();
  EXPECT_EQ(served(store, acme, 15, FailMode::local), 10);
  recover();
  EXPECT_EQ(meter(), 10);
}

TEST_F(FailModeTest, ForkedChildStartsWithAnEmptyJournal) {
  ASSERT_EQ(served(store, acme, 7), 7);
  in_killed_child([&] {
    EXPECT_EQ(served(store, acme, 2), 2);
    recover();
    EXPECT_EQ(meter(), 2);
  });
  recover();
  EXPECT_EQ(meter(), 7);
}

TEST_F(FailModeTest, NoPolicyIsKeptAlive) {
  std::weak_ptr<const void> policy;
  {
    const Charge charge = charge_of(acme, 1, FailMode::local);
    policy = charge.anchor;
    store->charge(charge);
  }
  EXPECT_TRUE(policy.expired());
}

TEST_F(FailModeTest, ThreadStartsWithTheFirstOutageAndTakesNoSignals) {
  const long before = thread_count();
  store = decorated(network, "");
  std::atomic<bool> takes_signals{false};
  network->before_charge = [&](const Charge& charge) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    if (charge.intent == Intent::record && sigismember(&blocked, SIGTERM) == 0)
      takes_signals = true;
  };
  network->fault = Fault::none;
  ASSERT_EQ(served(store, acme, 2), 2);
  EXPECT_EQ(thread_count(), before);

  network->fault = Fault::down;
  ASSERT_EQ(served(store, acme, 3), 3);
  network->fault = Fault::none;
  wait_until("the thread writes back", [&] { return meter() == 5; });
  store.reset();
  EXPECT_FALSE(takes_signals);
}

TEST_F(FailModeTest, HostThatDrivesUpkeepGetsNoThread) {
  const long before = thread_count();
  ASSERT_EQ(served(store, acme, 3), 3);
  EXPECT_EQ(thread_count(), before);
}

}  // namespace
}  // namespace tilegate::remote
