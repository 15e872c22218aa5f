#include <array>
#include <random>
#include <thread>

#include "http/allocations.hpp"
#include "remote/fixture.hpp"

namespace tilegate::remote {
namespace {

/// A base, so that the server is there before the store that the fixture opens.
struct WithRedis {
  testing_support::RedisServer redis;
};

class LeaseTest : private WithRedis, public DecoratorTest {
 protected:
  LeaseTest() : DecoratorTest(testing_support::open_bare_redis(redis.url() + "&clock=caller")) {}

  static constexpr Units kLease = 100;

  Store open_leasing(const std::string& options = "") const { return open("lease=100&" + options); }
  Units held() const { return static_cast<Units>(store->activity().leased_units); }

  /// Leaves `store` with a lease of which a part is spent and not reported.
  void take_lease(int requests = 200) {
    ASSERT_EQ(served(store, acme, requests), requests);
    ASSERT_GT(held(), 0);
    ASSERT_LT(meter(), requests);
  }

  const Party acme = consumer("acme", quota_of(2000));
  Store store = open_leasing();
};

TEST_F(LeaseTest, BusyConsumerIsServedFromMemoryAndOneThatIsNotGetsNoLease) {
  const Party large = consumer("acme", {Bucket{Rate::per_second(1), 1'000'000}, {{1'000'000}}});
  store = open("lease=1000000");
  for (int i = 0; i < 20; ++i, idle({store}, kSecond / 5)) ASSERT_EQ(served(store, large, 1), 1);
  EXPECT_EQ(store->activity().lease_exchanges, 0U);

  network->calls = 0;
  EXPECT_EQ(served(store, large, 20'000), 20'000);
  EXPECT_LT(network->calls, 30);
  EXPECT_GT(store->activity().leased_charges, 19'980U);
  EXPECT_EQ(store->activity().leases, 1U);
}

TEST_F(LeaseTest, MeterGetsWhatWasServedAndIdleUnitsGoBack) {
  const Party both = consumer("acme", {Bucket{Rate::per_day(1), 3000}, {{2000}}});
  ASSERT_EQ(served(store, both, 200), 200);
  EXPECT_LT(meter(), 200);
  EXPECT_EQ(true_state(both).bucket.tokens, 2800 - held());
  idle({store}, kSecond);
  EXPECT_EQ(meter(), 200);
  EXPECT_EQ(true_state(both).bucket.tokens, 2800);
  EXPECT_EQ(store->activity().leases, 0U);

  network->calls = 0;
  idle({store}, 10 * kSecond);
  EXPECT_EQ(network->calls, 0);
  EXPECT_EQ(used(both), 200);
}

TEST_F(LeaseTest, ReportThatFindsNoMemoryIsSentLater) {
  take_lease();
  http::set_out_of_memory(true);
  for (int tick = 0; tick < 20; ++tick) {
    clock.advance(kSecond / 10);
    store->upkeep(clock.now());
  }
  http::set_out_of_memory(false);
  ASSERT_LT(meter(), 200);
  idle({store}, 10 * kSecond);
  EXPECT_EQ(meter(), 200);
  EXPECT_EQ(used(acme), 200);
  EXPECT_EQ(store->activity().pending_units, 0U);
}

TEST_F(LeaseTest, ClosingGivesBackAndBills) {
  take_lease();
  store.reset();
  EXPECT_EQ(meter(), 200);
  EXPECT_EQ(truth->charge(charge_of(acme, 1800)).status, ChargeStatus::charged);
}

TEST_F(LeaseTest, OneProcessGetsItsWholeQuotaWithExactBalancesAsBlocksShrink) {
  for (Units count = 1; count <= 2000; ++count) {
    const Receipt receipt = store->charge(charge_of(acme));
    ASSERT_EQ(receipt.status, ChargeStatus::charged) << count;
    ASSERT_EQ(receipt.states[0].quotas[0].used, count);
    ASSERT_LE(held(), std::min(kLease, (2000 - count) / 7));
  }
  EXPECT_EQ(served(store, acme, 1), 0);
  EXPECT_EQ(meter(), 2000);
}

TEST_F(LeaseTest, ProcessesNeverOverdrawAQuota) {
  const Party wms = channel("wms", quota_of(3000));
  const std::vector<Store> stores = {store, open_leasing(), open_leasing()};
  std::atomic<int> total{0};
  const auto ask_everywhere = [&](int tries) {
    std::vector<std::thread> threads(6);
    for (std::size_t t = 0; t < threads.size(); ++t) {
      threads[t] = std::thread([&, t] {
        const Party caller = consumer(t < 3 ? "acme" : "other", quota_of(2000));
        total += served(stores[t % 3], caller, tries, FailMode::open, wms);
      });
    }
    for (std::thread& thread : threads) thread.join();
  };
  ask_everywhere(800);
  EXPECT_LE(total, 3000);
  EXPECT_GT(store->activity().leased_charges, 0U);
  for (int round = 0; round < 6; ++round) {
    idle(stores);
    ask_everywhere(200);
  }
  idle(stores);
  EXPECT_EQ(total, 3000);
  EXPECT_LE(std::max(meter("acme"), meter("other")), 2000);
  EXPECT_EQ(meter("acme") + meter("other"), 3000);
}

TEST_F(LeaseTest, BucketCanBeExceededByWhatIsHeld) {
  const Party fast = consumer("acme", bucket_of(Rate::per_second(100'000), 800));
  ASSERT_EQ(served(store, fast, 200), 200);
  const Units tokens = held();
  ASSERT_GT(tokens, 0);
  EXPECT_LE(tokens, 800 / 8);
  clock.advance(kSecond / 10);
  const int burst = served(truth, fast, 900) + served(store, fast, 900);
  EXPECT_GT(burst, 800);
  EXPECT_LE(burst, 800 + tokens);
}

TEST_F(LeaseTest, ShortageOfLeasedUnitsAloneIsAWaitOfOneSecond) {
  take_lease();
  const Store other = open();
  const Receipt waiting = other->charge(charge_of(acme, 1800));
  EXPECT_EQ(waiting.status, ChargeStatus::refused);
  EXPECT_EQ(waiting.retry_after, kSecond);
  EXPECT_TRUE(fits(acme.allowance, waiting.states[0], {1800, 1800})) << "so it is rate_limited";

  network->calls = 0;
  for (int i = 0; i < 100; ++i)
    EXPECT_EQ(other->charge(charge_of(acme, 1800)).retry_after, kSecond);
  EXPECT_EQ(network->calls, 0);

  const Receipt exhausted = other->charge(charge_of(acme, 1999));
  EXPECT_FALSE(fits(acme.allowance, exhausted.states[0], {1999, 1999}));
  idle({store}, kSecond);
  EXPECT_EQ(other->charge(charge_of(acme, 1800)).status, ChargeStatus::charged);
}

TEST_F(LeaseTest, RenewalThatIsRefusedStillBillsAndGivesTheRestBack) {
  take_lease();
  const Units rest = 1800 - held();
  ASSERT_EQ(truth->charge(charge_of(acme, rest)).status, ChargeStatus::charged);
  const int prepaid = served(store, acme, 200);
  idle({store});
  EXPECT_EQ(meter(), 200 + rest + prepaid);
  EXPECT_EQ(prepaid + served(truth, acme, 200), 1800 - rest);
}

TEST_F(LeaseTest, OwnLeaseNeverStandsInTheWayOfADearRequest) {
  take_lease();
  EXPECT_EQ(store->charge(charge_of(acme, 1800)).status, ChargeStatus::charged);
  EXPECT_EQ(meter(), 2000);
}

TEST_F(LeaseTest, KilledProcessCostsTheQuotaItsLeaseAndIsBilledForNoneOfIt) {
  in_killed_child([&] { take_lease(); });
  const Units billed = meter();
  EXPECT_LT(billed, 200);
  EXPECT_GE(billed, 200 - kLease);
  EXPECT_EQ(truth->charge(charge_of(acme, 1800)).retry_after, kSecond);

  clock.advance(6 * kSecond);
  const Units taken = used(acme);
  EXPECT_GT(taken, 200);
  EXPECT_LE(taken, billed + kLease);
  EXPECT_EQ(truth->charge(charge_of(acme, 1800)).retry_after, 0) << "the quota is now exhausted";
  EXPECT_EQ(meter(), billed);
}

TEST_F(LeaseTest, ForkedChildSpendsAndReturnsNothingOfItsParents) {
  take_lease();
  const Units billed = meter();
  in_killed_child([&] {
    EXPECT_EQ(served(store, acme, 1), 1);
    EXPECT_EQ(store->activity().leased_charges, 0U);
    store.reset();
  });
  EXPECT_EQ(meter(), billed + 1);
  idle({store});
  EXPECT_EQ(meter(), 201);
  EXPECT_EQ(used(acme), 201);
}

TEST_F(LeaseTest, LeaseEndsWithItsPeriodAndIsSettledInIt) {
  const Party yearly = consumer("acme", {{}, {{2000}, {5000, PeriodUnit::year}}});
  clock.set(utc(2026, 7, 1) - 1);
  ASSERT_EQ(served(store, yearly, 200), 200);
  ASSERT_GT(held(), 0);
  clock.advance(1);
  EXPECT_EQ(served(store, yearly, 2100), 2000);
  idle({store});
  EXPECT_EQ(meter("acme", Month::of(2026, 6)), 200);
  EXPECT_EQ(meter("acme", Month::of(2026, 7)), 2000);
  clock.advance(kMinute);
  EXPECT_EQ(true_state(yearly).quotas[0].used, 2000);
  EXPECT_EQ(true_state(yearly).quotas[1].used, 2200);
}

TEST_F(LeaseTest, EditedLimitAppliesAtOnce) {
  take_lease();
  EXPECT_EQ(served(store, consumer("acme", quota_of(0)), 5), 0);
  EXPECT_EQ(served(store, consumer("acme", quota_of(200)), 5), 0);
  idle({store});
  EXPECT_EQ(served(store, consumer("acme", quota_of(203)), 5), 3);
}

TEST_F(LeaseTest, RefundsReachALiveLeaseAndASettledOne) {
  const Party wms = channel("wms", quota_of(5000));
  ASSERT_EQ(served(store, acme, 200, FailMode::open, wms), 200);
  const Charge charge = charge_of(acme, 10, FailMode::open, wms);
  const std::uint64_t before = store->activity().leased_charges;
  const Receipt receipt = store->charge(charge);
  ASSERT_EQ(store->activity().leased_charges, before + 1);
  store->refund(charge, receipt, {clock.now(), 3, 3, 3});
  idle({store});
  EXPECT_EQ(meter(), 207);
  store->refund(charge, receipt, {clock.now(), 4, 4, 4});
  clock.advance(kMinute);
  EXPECT_EQ(meter(), 203);
  EXPECT_EQ(used(acme), 203);
  EXPECT_EQ(used(wms), 203);
}

TEST_F(LeaseTest, ReadShowsWhatThisProcessHasServed) {
  take_lease();
  Charge read = charge_of(acme, 0);
  read.intent = Intent::read;
  EXPECT_EQ(store->charge(read).states[0].quotas[0].used, 200);
}

TEST_F(LeaseTest, NoRequestWaitsForABlock) {
  take_lease();
  network->hold();
  const Units prepaid = held();
  int answers = 0;
  for (Units i = 0; i < prepaid + 5; ++i) {
    store->charge_async(charge_of(acme), [&](const Receipt&) { ++answers; });
  }
  EXPECT_EQ(answers, prepaid);
  network->release();
  idle({store});
  EXPECT_EQ(meter(), 205 + prepaid);
}

TEST_F(LeaseTest, OutageDelaysTheSettlementAndLosesNothing) {
  take_lease();
  network->fault = Fault::down;
  EXPECT_EQ(served(store, acme, 5, FailMode::closed), 5) << "they are paid for";
  idle({store}, 10 * kSecond);
  EXPECT_EQ(served(store, acme, 5, FailMode::closed), 0);
  network->fault = Fault::none;
  idle({store});
  EXPECT_EQ(meter(), 205);
  EXPECT_EQ(used(acme), 205);
}

TEST_F(LeaseTest, ClosingInAnOutageLeavesTheBillInTheFallback) {
  store = open_leasing(fallback());
  take_lease();
  network->fault = Fault::down;
  store.reset();
  network->fault = Fault::none;
  idle({open(fallback())});
  EXPECT_EQ(meter(), 200);
}

TEST_F(LeaseTest, UnansweredExchangeBillsNothingTwiceAndOverdrawsNothing) {
  int total = 0;
  for (const Fault fault : {Fault::reply_lost, Fault::request_lost}) {
    total += served(store, acme, 200);
    network->fault = fault;
    idle({store}, kSecond / 2);
    network->fault = Fault::none;
    idle({store}, 6 * kSecond);
  }
  total += served(store, acme, 2000);
  idle({store});
  const StoreActivity activity = store->activity();
  EXPECT_EQ(activity.unknown_charges, 2U);
  EXPECT_LE(total, 2000);
  EXPECT_GE(total, 2000 - 2 * kLease);
  EXPECT_LT(meter(), total);
  EXPECT_GE(meter(), total - static_cast<Units>(activity.unknown_units));
}

/// Its parameter is the seed. With an odd one, calls are lost as well as turned away.
class RandomLeaseTest : public LeaseTest, public testing::WithParamInterface<unsigned> {
 protected:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random() % bound); }

  void disturb() {
    constexpr std::array<Fault, 3> kFaults = {Fault::down, Fault::request_lost, Fault::reply_lost};
    if (below(20) == 0) {
      network->fault = below(5) == 0 ? kFaults[below(loses_calls ? 3 : 1)] : Fault::none;
    }
    if (below(100) == 0) idle(stores, below(5) * kSecond / 10);
  }

  /// Returns the units that stay charged.
  Units request() {
    const Store& process = stores[below(3)];
    const Units cost = below(200) == 0 ? 150 : below(5);
    const Charge charge = charge_of(caller, cost, FailMode::closed, wms);
    const Receipt receipt = process->charge(charge);
    if (receipt.status != ChargeStatus::charged) return 0;
    const Units back = network->fault == Fault::none && below(4) == 0 ? cost / 2 : 0;
    if (back > 0) process->refund(charge, receipt, {clock.now(), back, back, back});
    return cost - back;
  }

  std::mt19937 random{GetParam()};
  const bool loses_calls = GetParam() % 2 == 1;
  const std::vector<Store> stores = {store, open_leasing(), open_leasing()};
  const Party caller = consumer("acme", quota_of(5000));
  const Party wms = channel("wms", bucket_of(Rate::per_second(5000), 2000));
};

TEST_P(RandomLeaseTest, CostsRefundsAndFaultsOverdrawNothingAndBillWhatWasServed) {
  Units total = 0;
  for (int step = 0; step < 3000; ++step) {
    disturb();
    total += request();
    ASSERT_LE(total, 5000);
  }
  network->fault = Fault::none;
  idle(stores, 7 * kSecond);

  Units unknown = 0;
  for (const Store& each : stores) unknown += static_cast<Units>(each->activity().unknown_units);
  EXPECT_LE(std::abs(meter() - total), unknown);
  EXPECT_GE(used(caller), total);
  EXPECT_TRUE(loses_calls || used(caller) == total);
  EXPECT_GT(store->activity().leased_charges, 100U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLeaseTest, testing::Range(0U, 4U));

TEST_F(LeaseTest, AnonymousCallersAndSmallLimitsGoToTheStore) {
  EXPECT_EQ(served(store, anonymous(1, quota_of(2000)), 100), 100);
  EXPECT_EQ(served(store, consumer("small", quota_of(30)), 100), 30);
  EXPECT_EQ(store->activity().lease_exchanges, 0U);
}

}  // namespace
}  // namespace tilegate::remote
