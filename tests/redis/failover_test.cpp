#include "redis/helpers.hpp"
#include "redis/load.hpp"
#include "support/redis_deployments.hpp"

namespace tilegate::redis {
namespace {

/// Kills `primary` under load, and expects the store to go on by itself on `replica`.
void expect_failover(const std::string& url, RedisServer& primary, const RedisServer& replica) {
  const auto store = open_bare_redis(url);
  const auto idle_store = open_bare_redis(url);
  ASSERT_EQ(try_charge(*idle_store), ChargeStatus::charged);
  Load load(*store);
  load.await_more_charges();
  const long replicated = 1 + load.count(ChargeStatus::charged);
  replica.catch_up_with(primary);
  primary.kill();
  // Only what was charged between these two counts can be lost, give or take the calls in hand.
  const long at_risk = 1 + load.count(ChargeStatus::charged) - replicated + 4;

  wait_until("the replica takes over", [&] { return replica.is_primary(); });
  load.await_more_charges();
  load.stop();
  const long charged = 1 + load.count(ChargeStatus::charged);
  const long metered = std::stol(acme_meter(replica));
  EXPECT_GE(metered, charged - at_risk);
  EXPECT_LE(metered, charged + load.count(ChargeStatus::unknown));
  EXPECT_LE(load.count(ChargeStatus::unknown), 4);

  await_recovery(*idle_store);
  EXPECT_EQ(std::stol(acme_meter(replica)), metered + 1);
}

TEST(RedisFailover, ClusterPrimaryIsKilledUnderLoad) {
  testing_support::RedisCluster cluster;
  RedisServer& primary = cluster.first_holder_of(kAcmeKey);
  // The URL names only the node that dies, so the others must have been learnt.
  expect_failover("redis+cluster://" + primary.address() + "?deadline=30s", primary,
                  cluster.add_replica_of(primary));
}

TEST(RedisFailover, SentinelPrimaryIsKilledUnderLoad) {
  testing_support::WatchedRedis watched;
  expect_failover(watched.url(), watched.primary, watched.replica);
}

TEST(RedisFailover, PrimaryThatIsReplacedButAliveIsLeft) {
  const RedisServer old_primary;
  const RedisServer new_primary;
  const RedisServer sentinel(
      fmt::format("sentinel monitor main 127.0.0.1 {} 1", old_primary.port()),
      RedisServer::Kind::sentinel);
  const auto store =
      open_bare_redis("redis+sentinel://" + sentinel.address() + "/main?deadline=30s");
  Load load(*store);
  load.await_more_charges();
  sentinel.must({"SENTINEL", "REMOVE", "main"});
  sentinel.must(
      {"SENTINEL", "MONITOR", "main", "127.0.0.1", std::to_string(new_primary.port()), "1"});
  wait_until("charges move", [&] { return !acme_meter(new_primary).empty(); });
  load.stop();
  EXPECT_EQ(load.count(ChargeStatus::unknown) + load.count(ChargeStatus::unavailable), 0);
  EXPECT_EQ(std::stol(acme_meter(old_primary)) + std::stol(acme_meter(new_primary)),
            load.count(ChargeStatus::charged));
}

}  // namespace
}  // namespace tilegate::redis
