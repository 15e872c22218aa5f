// Whatever fails, the bill differs from what was served by no more than the store owns up to.

#include <array>
#include <cstdlib>
#include <deque>
#include <random>

#include "remote/fixture.hpp"
#include "support/colliding_names.hpp"

namespace tilegate::remote {
namespace {

struct BalanceRedis {
  testing_support::RedisServer redis;
};

class BalanceTest : private BalanceRedis, public DecoratorTest {
 protected:
  BalanceTest() : DecoratorTest(testing_support::open_bare_redis(redis.url() + "&clock=caller")) {}

  /// Requests, refunds, faults and exits in a random order. Returns by how much the bill is off,
  /// and how much was owned up to.
  std::pair<Units, Units> run(const std::string& name, const std::string& options,
                              const std::vector<Fault>& faults, bool with_exits) {
    const Party party = consumer(name, quota_of(1'000'000'000));
    Store store = open(options);
    Units served_units = 0;
    Units owned = 0;
    std::deque<std::pair<Charge, Receipt>> unsettled;
    const auto leave = [&] {
      store->flush_pending();
      const StoreActivity last = store->activity();
      owned += static_cast<Units>(last.lost_units + last.unknown_units + last.pending_units +
                                  (last.journal_is_shared ? 0 : last.journal_units));
      unsettled.clear();
      store = open(options);
    };
    for (int step = 0; step < 600; ++step) {
      const auto dice = random() % 100;
      if (dice < 60) {
        const Charge charge = charge_of(party, static_cast<Units>(1 + random() % 9));
        unsettled.emplace_back(charge, store->charge(charge));
        served_units += charge.price.quota;
      } else if (dice < 80 && !unsettled.empty()) {
        const auto [charge, receipt] = unsettled.front();
        unsettled.pop_front();
        const Units units = charge.price.quota;
        if (metered(charge, receipt))
          store->refund(charge, receipt, {clock.now(), 0, units, units});
        served_units -= units;
      } else if (dice < 92) {
        idle({store}, kSecond / 5);
      } else if (dice < 99) {
        network->fault = faults[random() % faults.size()];
      } else if (with_exits) {
        leave();
      }
    }
    network->fault = Fault::none;
    idle({store}, 5 * kSecond);
    EXPECT_EQ(store->activity().journal_entries, 0U);
    leave();
    return {std::abs(meter(name) - served_units), owned};
  }

  std::array<std::string, 4> setups() const {
    return {"", "lease=200", fallback(), "lease=200&" + fallback()};
  }

  std::mt19937 random{14};
};

TEST_F(BalanceTest, OutagesAloneLeaveTheBillExact) {
  for (const std::string& options : setups()) {
    EXPECT_EQ(run("a " + options, options, {Fault::none, Fault::down}, false),
              (std::pair<Units, Units>(0, 0)))
        << options;
  }
}

TEST_F(BalanceTest, ExitsDuringOutagesLoseNothingWithAFallback) {
  for (const std::string& options : {setups()[2], setups()[3]}) {
    EXPECT_EQ(run("b " + options, options, {Fault::none, Fault::down}, true),
              (std::pair<Units, Units>(0, 0)))
        << options;
  }
}

TEST_F(BalanceTest, EveryMixOfFaultsIsOwnedUpTo) {
  for (const std::string& options : setups()) {
    for (const Fault fault : {Fault::down, Fault::request_lost, Fault::reply_lost}) {
      const std::string name = fmt::format("{} {}", static_cast<int>(fault), options);
      const auto [error, owned] = run(name, options, {Fault::none, Fault::down, fault}, true);
      EXPECT_LE(error, owned) << name;
    }
  }
}

TEST_F(BalanceTest, NameWithAnothersKeyGetsNeitherItsLeaseNorItsJournalEntryNorItsRefusal) {
  const auto [victim, impostor] = test::colliding_names();
  Store store = open("lease=100");
  const Allowance allowance = quota_of(2000);
  ASSERT_EQ(served(store, consumer(victim, allowance), 200), 200);
  ASSERT_EQ(served(store, consumer(impostor, allowance), 3), 3);
  store = open();

  network->fault = Fault::down;
  ASSERT_EQ(served(store, consumer(victim, allowance), 5), 5);
  ASSERT_EQ(served(store, consumer(impostor, allowance), 7), 7);
  network->fault = Fault::none;
  idle({store});
  EXPECT_EQ(meter(victim), 205);
  EXPECT_EQ(meter(impostor), 10);

  ASSERT_EQ(served(store, consumer(impostor, quota_of(1000)), 1000), 990);
  EXPECT_EQ(served(store, consumer(victim, quota_of(1000)), 1), 1);
}

}  // namespace
}  // namespace tilegate::remote
