// Gates on real URLs, and real Redis processes that fail under them.

#include <gmock/gmock.h>

#include <array>
#include <future>
#include <map>
#include <thread>

#include "remote/fixture.hpp"
#include "support/redis_deployments.hpp"
#include "tilegate/gate.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::remote {
namespace {

using testing_support::must_open;
using testing_support::RedisServer;
using Outcomes = std::map<Outcome, int>;

constexpr std::array<const char*, 3> kModes = {"open", "local", "closed"};

/// A domain for each mode. A tile costs 1.
std::shared_ptr<const Policy> outage_policy() {
  return parse_policy(R"(
cost: {zoom_weights: flat}
security:
  - {name: busy, rate_limiting: {limit: 1000000000, limit_unit: year}}
  - {name: medium, rate_limiting: {limit: 1000, limit_unit: year}}
  - {name: small, rate_limiting: {limit: 20, limit_unit: year}}
domains:
  - {name: open, on_store_failure: open}
  - {name: local, on_store_failure: local}
  - {name: closed, on_store_failure: closed}
)")
      .value();
}

Outcomes ask_tiles(const Gate& gate, const char* name, const char* domain, int count) {
  Outcomes outcomes;
  for (int i = 0; i < count; ++i) ++outcomes[gate.admit({name}, domain, Tile{3, 1, 2}).outcome()];
  return outcomes;
}

/// Of this month and the last, in case the test began in that.
Units billed(const Gate& gate, const char* name, const char* domain) {
  const Month month = Calendar().month(gate.clock().now().unix_seconds());
  return meter_in(gate.store(), month, name, domain) +
         meter_in(gate.store(), Month{month.index - 1}, name, domain);
}

/// Two threads for each mode, one that blocks and one that takes callbacks.
class GateLoad {
 public:
  GateLoad(const Gate& gate, Micros deadline) : gate_(gate), deadline_(deadline) {
    for (std::size_t t = 0; t < threads_.size(); ++t) {
      threads_[t] = std::thread([this, t] {
        for (; !stopped_; std::this_thread::sleep_for(std::chrono::milliseconds(2))) ask(t);
      });
    }
  }
  GateLoad(const GateLoad&) = delete;
  GateLoad& operator=(const GateLoad&) = delete;
  ~GateLoad() { stop(); }

  void stop() {
    if (stopped_.exchange(true)) return;
    for (std::thread& thread : threads_) thread.join();
  }

  static void await_more(const std::atomic<int>& count, const char* what) {
    const int goal = count + 300;
    wait_until(what, [&] { return count >= goal; });
  }

  std::array<std::atomic<int>, kModes.size()> served{};
  std::atomic<int> normal{0};
  std::atomic<int> degraded{0};
  std::atomic<int> waited{0};   ///< For half the deadline or more.
  std::atomic<int> overdue{0};  ///< By more than a busy machine explains.

 private:
  void ask(std::size_t thread) {
    const std::size_t mode = thread % kModes.size();
    const auto promise = std::make_shared<std::promise<Admission>>();
    if (thread < kModes.size()) {
      promise->set_value(gate_.admit({"busy"}, kModes[mode], Tile{3, 1, 2}));
    } else {
      gate_.admit({"busy"}, kModes[mode], Tile{3, 1, 2},
                  [promise](Admission admission) { promise->set_value(std::move(admission)); });
    }
    const Admission admission = promise->get_future().get();
    const Micros took = gate_.clock().now().wall - admission.time();
    served[mode] += admission.allowed();
    ++(admission.degraded() ? degraded : normal);
    waited += took >= deadline_ / 2;
    overdue += took >= deadline_ + 10 * kSecond;
  }

  const Gate& gate_;
  const Micros deadline_;
  std::atomic<bool> stopped_{false};
  std::array<std::thread, 2 * kModes.size()> threads_;
};

class OutageTest : public testing::TestWithParam<const char*> {
 protected:
  void ride_out(const std::function<void()>& fail, const std::function<void()>& mend) {
    GateLoad load(gate, kSecond);
    GateLoad::await_more(load.normal, "requests pass");
    fail();
    GateLoad::await_more(load.degraded, "requests are degraded");
    const int waited = load.waited;
    GateLoad::await_more(load.degraded, "requests go on");
    EXPECT_LT(load.waited - waited, 30) << "requests must not each wait for the deadline";

    EXPECT_EQ(ask_tiles(gate, "small", "open", 30), (Outcomes{{Outcome::allowed, 30}}));
    EXPECT_EQ(ask_tiles(gate, "small", "local", 30),
              (Outcomes{{Outcome::allowed, 20}, {Outcome::quota_exhausted, 10}}));
    EXPECT_EQ(ask_tiles(gate, "small", "closed", 30), (Outcomes{{Outcome::store_unavailable, 30}}));

    mend();
    GateLoad::await_more(load.normal, "the store recovers");
    load.stop();
    EXPECT_EQ(load.overdue, 0);
    check_bills(load);
  }

  void check_bills(const GateLoad& load) {
    const auto error = [&] {
      Units total = std::abs(billed(gate, "small", "open") - 30) +
                    std::abs(billed(gate, "small", "local") - 20) + billed(gate, "small", "closed");
      for (std::size_t mode = 0; mode < kModes.size(); ++mode) {
        total += std::abs(billed(gate, "busy", kModes[mode]) - load.served[mode]);
      }
      return static_cast<std::uint64_t>(total);
    };
    wait_until("the meters show what was served", [&] {
      const StoreActivity activity = gate.store().activity();
      return activity.journal_entries == 0 && activity.leases == 0 && activity.leased_units == 0 &&
             error() <= activity.unknown_units;
    });
    const StoreActivity activity = gate.store().activity();
    EXPECT_EQ(activity.lost_entries, 0U);
    EXPECT_GT(activity.written_back_units, 100U);
    EXPECT_LT(activity.unknown_charges, 50U);
    EXPECT_EQ(ask_tiles(gate, "small", "open", 1), (Outcomes{{Outcome::quota_exhausted, 1}}));
  }

  // Each write is with the system before it is answered, so a kill loses none.
  RedisServer redis{"appendonly yes\nappendfsync no"};
  const Gate gate{outage_policy(),
                  must_open(fmt::format("redis://{}?deadline=1s&{}", redis.address(), GetParam()))};
};

TEST_P(OutageTest, RedisIsKilled) {
  ride_out([&] { redis.kill(); }, [&] { redis.start(); });
}

TEST_P(OutageTest, RedisIsStoppedAndResumed) {
  ride_out([&] { redis.freeze(); }, [&] { redis.thaw(); });
}

TEST_P(OutageTest, RedisRunsOutOfMemory) {
  const auto fill = [&] {
    redis.must({"CONFIG", "SET", "maxmemory", "16mb"});
    redis.call({"SETRANGE", "ballast", "20000000", "x"});
  };
  ride_out(fill, [&] { redis.call({"DEL", "ballast"}); });
}

INSTANTIATE_TEST_SUITE_P(UnderLoad, OutageTest, testing::Values("lease=0", "lease=1000"),
                         [](const auto& each) { return each.index == 0 ? "Exact" : "Leasing"; });

TEST(Guarantee, MemoryCountsEachProcessAloneAndForgetsAll) {
  for (int process = 0; process < 2; ++process) {
    const Gate gate(outage_policy(), must_open("memory:"));
    EXPECT_EQ(billed(gate, "small", "open"), 0);
    EXPECT_EQ(ask_tiles(gate, "small", "open", 30)[Outcome::allowed], 20);
  }
}

TEST(Guarantee, RedisForgetsWhatItHasNotSaved) {
  RedisServer redis;
  const Gate gate(outage_policy(), must_open(redis.url()));
  ASSERT_EQ(ask_tiles(gate, "small", "closed", 20)[Outcome::allowed], 20);
  redis.kill();
  redis.start();
  EXPECT_EQ(billed(gate, "small", "closed"), 0);
  EXPECT_EQ(ask_tiles(gate, "small", "closed", 30)[Outcome::allowed], 20);
}

TEST(Guarantee, KilledProcessLosesNothingThatRedisCharged) {
  const RedisServer redis;
  const Gate gate(outage_policy(), must_open(redis.url()));
  in_killed_child([&] { ask_tiles(gate, "small", "open", 15); });
  EXPECT_EQ(billed(gate, "small", "open"), 15);
  EXPECT_EQ(ask_tiles(gate, "small", "open", 30)[Outcome::allowed], 5);
}

TEST(Guarantee, RefusingOrIdleLimiterSendsRedisABoundedNumberOfCommands) {
  const RedisServer redis;
  const auto clock = std::make_shared<FakeClock>(SystemClock().now().wall);
  const Gate gate(outage_policy(), must_open(redis.url() + "&lease=1000&upkeep=host"), {clock});
  ASSERT_EQ(ask_tiles(gate, "small", "open", 21)[Outcome::allowed], 20);
  const long before = redis.statistic("cmdstat_evalsha:calls=");
  ASSERT_GT(before, 0);
  for (int tick = 0; tick < 200; ++tick) {
    clock->advance(kSecond / 10);
    gate.store().upkeep(clock->now());
    if (tick < 30) ask_tiles(gate, "small", "open", 200);
  }
  EXPECT_EQ(redis.statistic("cmdstat_evalsha:calls=") - before, 3);
}

TEST(Guarantee, OthersLeaseIsRateLimitedNotExhaustedInAClusterToo) {
  const testing_support::RedisCluster cluster;
  const std::string url = cluster.url() + "&clock=caller&upkeep=host";
  const auto clock = std::make_shared<FakeClock>(SystemClock().now().wall);
  const Gate holder(outage_policy(), must_open(url + "&lease=100"), {clock});
  const Gate other(outage_policy(), must_open(url), {clock});
  ASSERT_EQ(ask_tiles(holder, "medium", "open", 9)[Outcome::allowed], 9);

  int served = 9 + ask_tiles(other, "medium", "open", 991)[Outcome::allowed];
  EXPECT_LT(served, 1000);
  const Admission refusal = other.admit({"medium"}, "open", Tile{3, 1, 2});
  EXPECT_EQ(refusal.outcome(), Outcome::rate_limited);
  EXPECT_EQ(refusal.retry_after(), 1);

  wait_until("the lease is back", [&] {
    clock->advance(kSecond);
    holder.store().upkeep(clock->now());
    Outcomes outcomes = ask_tiles(other, "medium", "open", 100);
    served += outcomes[Outcome::allowed];
    return outcomes[Outcome::quota_exhausted] > 0;
  });
  EXPECT_EQ(served, 1000);
  EXPECT_EQ(billed(other, "medium", "open"), 1000);
}

TEST(DecoratorUrl, FaultIsNamed) {
  const TempDir folder;
  const testing_support::ReservedPort port;
  for (const auto& [option, message] : std::vector<std::pair<std::string, std::string>>{
           {"fallback=/var/lib/tilegate", "fallback=file:PATH"},
           {"fallback=file:" + folder.path("missing/local"), "missing/local"},
           {"refusal_cache=2s", "refusal_cache"},
           {"lease=yes", "lease"},
           {"journal_capacity=0", "journal_capacity"},
           {"upkeep=cron", "upkeep must be thread or host"}}) {
    EXPECT_THAT(
        open_store(fmt::format("redis://{}?{}", port.address(), option)).status().ToString(),
        testing::HasSubstr(message));
  }
}

}  // namespace
}  // namespace tilegate::remote
