// What a caller is told when Redis misbehaves, and what Redis then holds.

#include <atomic>
#include <mutex>

#include "redis/helpers.hpp"
#include "redis/names.hpp"
#include "redis/relay.hpp"

namespace tilegate::redis {
namespace {

class RedisFaults : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(try_charge(*store), ChargeStatus::charged); }

  /// The store says `unavailable` and why, and goes on from the same count after `mend`.
  void expect_outage(const std::string& reason, const std::vector<std::string>& mend) {
    for (int i = 0; i < 3; ++i) EXPECT_EQ(try_charge(*store), ChargeStatus::unavailable);
    EXPECT_THAT(health_of(*store), HasSubstr(reason));
    server.must(mend);
    await_recovery(*store);
    EXPECT_EQ(acme_meter(server), "2");
  }

  RedisServer server;
  std::shared_ptr<CounterStore> store = open_bare_redis(server.url());
};

TEST_F(RedisFaults, FlushedScriptIsSentAgainAndChargesOnce) {
  server.must({"SCRIPT", "FLUSH"});
  EXPECT_EQ(try_charge(*store), ChargeStatus::charged);
  EXPECT_EQ(acme_meter(server), "2");
}

TEST_F(RedisFaults, CrowdInOverlappingRoundsIsChargedOnceThoughTheScriptIsFlushed) {
  constexpr int kCrowd = 1000;
  std::atomic<int> answered{0};
  for (int i = 0; i < kCrowd; ++i) {
    if (i % 250 == 0) server.must({"SCRIPT", "FLUSH"});
    store->charge_async(make_charge(mid_june(), acme(), 1), [&](const Receipt& receipt) {
      EXPECT_EQ(receipt.status, ChargeStatus::charged);
      ++answered;
    });
  }
  wait_until("all are answered", [&] { return answered == kCrowd; });
  EXPECT_EQ(acme_meter(server), std::to_string(kCrowd + 1));
}

TEST_F(RedisFaults, NewProcessRefusesAnExhaustedConsumerAtOnce) {
  EXPECT_EQ(try_charge(*open_bare_redis(server.url()), acme(1)), ChargeStatus::refused);
}

TEST_F(RedisFaults, ConnectionThatWasClosedWhileIdleCostsNoCharge) {
  ASSERT_EQ(server.call({"CLIENT", "KILL", "TYPE", "normal", "LADDR", server.address()}), "1");
  EXPECT_EQ(try_charge(*store), ChargeStatus::charged);
  EXPECT_EQ(acme_meter(server), "2");
}

TEST_F(RedisFaults, RestartedServerIsFoundAgainWithItsCounts) {
  server.must({"SAVE"});
  server.kill();
  EXPECT_EQ(try_charge(*store), ChargeStatus::unavailable);
  EXPECT_THAT(health_of(*store), HasSubstr("Connection refused"));
  server.start();
  wait_until("it reconnects unasked", [&] { return server.statistic("cmdstat_hello:calls=") > 0; });
  await_recovery(*store);
  EXPECT_EQ(acme_meter(server), "2");
}

TEST_F(RedisFaults, FullMemoryChargesNothing) {
  server.must({"CONFIG", "SET", "maxmemory", "1"});
  expect_outage("OOM", {"CONFIG", "SET", "maxmemory", "0"});
}

TEST_F(RedisFaults, TooFewReplicasChargeNothing) {
  server.must({"CONFIG", "SET", "min-replicas-to-write", "1"});
  expect_outage("NOREPLICAS", {"CONFIG", "SET", "min-replicas-to-write", "0"});
}

TEST_F(RedisFaults, ReplicaDecidesNothingNotEvenARefusal) {
  const ReservedPort absent_primary;
  server.must({"REPLICAOF", "127.0.0.1", std::to_string(absent_primary.number())});
  EXPECT_EQ(try_charge(*store, acme(1)), ChargeStatus::unavailable);
  expect_outage("replica", {"REPLICAOF", "NO", "ONE"});
}

TEST_F(RedisFaults, FailureAfterTheFirstWriteIsUnknown) {
  server.must({"ACL", "SETUSER", "default", "-hset"});
  EXPECT_EQ(try_charge(*store), ChargeStatus::unavailable);
  EXPECT_EQ(acme_meter(server), "1");
  server.must({"ACL", "SETUSER", "default", "+hset", "-ttl"});
  EXPECT_EQ(try_charge(*store), ChargeStatus::unknown);
  EXPECT_EQ(acme_meter(server), "2");
}

TEST_F(RedisFaults, WaitingCallsAreMergedAndAForeignKeyFailsOnlyItsOwn) {
  server.must({"SET", "tilegate:v1:consumer:foreign", "text"});
  const long calls_before = server.statistic("cmdstat_evalsha:calls=");
  std::array<std::atomic<int>, 4> counts{};
  server.freeze();
  for (int i = 0; i < 100; ++i) {
    store->charge_async(
        make_charge(mid_june(), i % 10 == 0 ? consumer("foreign", quota_of(5)) : acme(), 1),
        [&](const Receipt& receipt) { ++counts[static_cast<std::size_t>(receipt.status)]; });
  }
  server.thaw();
  store.reset();  // Waits for them.
  EXPECT_EQ(counts[static_cast<std::size_t>(ChargeStatus::charged)], 90);
  EXPECT_EQ(counts[static_cast<std::size_t>(ChargeStatus::unavailable)], 10);
  EXPECT_LE(server.statistic("cmdstat_evalsha:calls=") - calls_before, 5);
  EXPECT_EQ(acme_meter(server), "91");
}

TEST_F(RedisFaults, QueueIsBounded) {
  store = open_bare_redis(server.url() + "&max_pending=5");
  std::atomic<int> turned_away{0};
  server.freeze();
  for (int i = 0; i < 20; ++i) {
    store->charge_async(make_charge(mid_june(), acme(), 1), [&](const Receipt& receipt) {
      turned_away += receipt.status == ChargeStatus::unavailable ? 1 : 0;
    });
  }
  EXPECT_EQ(turned_away, 15);
  server.thaw();
  store.reset();
  EXPECT_EQ(acme_meter(server), "6");
}

TEST_F(RedisFaults, FrozenServerCostsOneDeadlineAndLaterCallsAreNotSent) {
  store = open_bare_redis("redis://" + server.address() + "?deadline=1s");
  await_recovery(*store);
  server.freeze();
  EXPECT_EQ(try_charge(*store), ChargeStatus::unknown);
  // If each waited for its deadline, these would outlast the test.
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(try_charge(*store), ChargeStatus::unavailable);
  server.thaw();
  await_recovery(*store);
  EXPECT_EQ(acme_meter(server), "4");
}

TEST_F(RedisFaults, LostReplyIsUnknownAndNeverSentAgain) {
  Relay relay(server.port());
  const auto relayed = open_bare_redis(relay.url());
  relay.lose_next_reply();
  EXPECT_EQ(try_charge(*relayed), ChargeStatus::unknown);
  EXPECT_EQ(try_charge(*relayed), ChargeStatus::charged);
  EXPECT_EQ(acme_meter(server), "3");
}

TEST_F(RedisFaults, EachReplyMeansWhatItShould) {
  const std::vector<std::pair<std::string, ChargeStatus>> cases = {
      {"-TRYAGAIN Multiple keys request during rehashing of slot\r\n", ChargeStatus::charged},
      {"-LOADING Redis is loading the dataset in memory\r\n", ChargeStatus::unavailable},
      {"-BUSY Redis is busy running a script\r\n", ChargeStatus::unavailable},
      {"+OK\r\n", ChargeStatus::unknown},
      {"*2\r\n:1\r\n$3\r\nCab\r\n", ChargeStatus::unknown},
      {"HTTP/1.1 400 Bad Request\r\n\r\n", ChargeStatus::unknown},
  };
  Relay relay(server.port());
  const auto relayed = open_bare_redis(relay.url());
  for (const auto& [reply, status] : cases) {
    relay.answer_next_call(reply);
    EXPECT_EQ(try_charge(*relayed), status) << reply;
    EXPECT_EQ(try_charge(*relayed), ChargeStatus::charged) << reply;
  }
  EXPECT_EQ(acme_meter(server), std::to_string(2 + cases.size()));
}

TEST_F(RedisFaults, NameThatHangsDelaysNeitherCallsNorClosing) {
  const std::string url = fmt::format("redis://redis.test:{}?deadline=500ms", server.port());
  std::unique_lock hang(name_server());
  EXPECT_EQ(try_charge(*open_bare_redis(url)), ChargeStatus::unavailable);
  store = open_bare_redis(url);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(try_charge(*store), ChargeStatus::unavailable);
  hang.unlock();
  await_recovery(*store);
}

TEST(RedisOutage, UnknownNameIsReported) {
  const auto store = open_bare_redis("redis://nowhere.invalid:1?deadline=30s");
  EXPECT_EQ(try_charge(*store), ChargeStatus::unavailable);
  EXPECT_THAT(health_of(*store), HasSubstr("Redis at nowhere.invalid:1: Host not found"));
}

TEST(RedisOutage, SilentServerCostsOneDeadlineInEveryDeployment) {
  const ReservedPort silent;
  listen(silent.socket(), 1);
  for (const char* url :
       {"redis://{}", "rediss://{}", "redis+cluster://{}", "redis+sentinel://{}/a"}) {
    const auto store = open_bare_redis(fmt::format(fmt::runtime(url), silent.address()));
    for (int i = 0; i < 1000; ++i) ASSERT_EQ(try_charge(*store), ChargeStatus::unavailable) << url;
  }
}

}  // namespace
}  // namespace tilegate::redis
