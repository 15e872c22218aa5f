#include "redis/helpers.hpp"
#include "redis/load.hpp"
#include "store/redis/topology.hpp"
#include "support/redis_deployments.hpp"

namespace tilegate::redis {
namespace {

using testing_support::RedisCluster;

/// The cases share a cluster, and leave its slots where they found them.
class RedisClusterTest : public testing::Test {
 protected:
  void SetUp() override {
    for (const RedisServer& node : cluster.nodes) node.must({"FLUSHALL"});
  }

  static RedisCluster& shared_cluster() {
    static RedisCluster shared;
    return shared;
  }

  Party channel_on_the_other_node(const Allowance& allowance) {
    for (int i = 0;; ++i) {
      const std::string name = std::to_string(i);
      if (&cluster.first_holder_of("tilegate:v1:channel:" + name) == &other) {
        return channel(name, allowance);
      }
    }
  }

  Receipt charge_with(const Party& caller, const Party& shared, Units cost,
                      Intent intent = Intent::spend) const {
    Charge charge = make_charge(mid_june(), caller, cost, "maps", shared);
    charge.intent = intent;
    return store->charge(charge);
  }

  /// Moves acme's slot, and calls `meanwhile` before and after its key has gone.
  void migrate(const RedisServer& from, const RedisServer& to,
               const std::function<void()>& meanwhile) const {
    const std::string slot = std::to_string(cluster.slot_of(kAcmeKey));
    to.must({"CLUSTER", "SETSLOT", slot, "IMPORTING", RedisCluster::id_of(from)});
    from.must({"CLUSTER", "SETSLOT", slot, "MIGRATING", RedisCluster::id_of(to)});
    meanwhile();
    from.must({"MIGRATE", "127.0.0.1", std::to_string(to.port()), kAcmeKey, "0", "30000"});
    to.must({"SCRIPT", "FLUSH"});
    meanwhile();
    const std::string new_holder = RedisCluster::id_of(to);
    to.must({"CLUSTER", "SETSLOT", slot, "NODE", new_holder});
    from.must({"CLUSTER", "SETSLOT", slot, "NODE", new_holder});
    wait_until("all nodes know of the move", [&] {
      return std::all_of(cluster.nodes.begin(), cluster.nodes.end(), [&](const RedisServer& node) {
        return &node == &to || absl::EndsWith(node.call({"EXISTS", kAcmeKey}), to.address());
      });
    });
  }

  RedisCluster& cluster = shared_cluster();
  RedisServer& home = cluster.first_holder_of(kAcmeKey);
  RedisServer& other = cluster.nodes[&home == &cluster.nodes[0] ? 1 : 0];
  std::shared_ptr<CounterStore> store = open_bare_redis(cluster.url() + "&clock=caller");
  const Party both = consumer("acme", {Bucket{Rate::per_hour(1), 100}, {Quota{100}}});
};

TEST_F(RedisClusterTest, SlotsAreThoseOfRedis) {
  for (const std::string key :
       {"", "123456789", "a}{b", "{}x", "{a}{b}", "x{{y}}", "{", "\xFF{é}"}) {
    EXPECT_EQ(slot_of(key), static_cast<std::size_t>(cluster.slot_of(key))) << key;
  }
}

TEST_F(RedisClusterTest, MigrationUnderLoadLosesAndRepeatsNothing) {
  Load load(*store);
  const auto meanwhile = [&] {
    load.await_more_charges();
    EXPECT_THAT(store->admin()->usage(Month::of(2026, 6)).status().ToString(),
                HasSubstr("moving slots"));
  };
  load.await_more_charges();
  migrate(home, other, meanwhile);
  load.await_more_charges();
  migrate(other, home, meanwhile);
  load.await_more_charges();
  load.stop();
  EXPECT_GT(home.statistic("errorstat_ASK:count="), 0);
  EXPECT_EQ(load.count(ChargeStatus::unknown) + load.count(ChargeStatus::unavailable), 0);
  EXPECT_EQ(acme_meter(home), std::to_string(load.count(ChargeStatus::charged)));
}

TEST_F(RedisClusterTest, ChannelOnAnotherNodeIsNeverOverdrawnAndRefusalsAreGivenBack) {
  const Party wms = channel_on_the_other_node(quota_of(30));
  std::atomic<int> passed{0};
  for (int i = 0; i < 80; ++i) {
    store->charge_async(make_charge(mid_june(), both, 1, "maps", wms), [&](const Receipt& receipt) {
      passed += receipt.status == ChargeStatus::charged ? 1 : 0;
    });
  }
  store = open_bare_redis(cluster.url() + "&clock=caller");  // Waits for them.
  EXPECT_EQ(passed, 30);
  const Receipt after = charge_with(both, wms, 0, Intent::read);
  EXPECT_EQ(after.states[0].bucket.tokens, 70);
  EXPECT_EQ(after.states[0].quotas[0].used, 30);
  EXPECT_EQ(after.states[1].quotas[0].used, 30);
  EXPECT_EQ(acme_meter(home), "30");
}

TEST_F(RedisClusterTest, ChannelsNodeThatCannotWriteLeavesNothingCharged) {
  const Party wms = channel_on_the_other_node(quota_of(1000));
  ASSERT_EQ(charge_with(both, wms, 10).status, ChargeStatus::charged);
  other.must({"CONFIG", "SET", "maxmemory", "1"});
  for (const Intent intent : {Intent::spend, Intent::shadow, Intent::record, Intent::read}) {
    EXPECT_EQ(charge_with(both, wms, 5, intent).status, ChargeStatus::unavailable);
  }
  const Receipt exhausted = charge_with(both, wms, 95);
  other.must({"CONFIG", "SET", "maxmemory", "0"});

  ASSERT_EQ(exhausted.status, ChargeStatus::refused);
  ASSERT_EQ(exhausted.states.size(), 2U);
  EXPECT_EQ(exhausted.states[0].bucket.tokens, 90);
  EXPECT_EQ(exhausted.states[0].quotas[0].used, 10);
  EXPECT_EQ(acme_meter(home), "10");
}

TEST_F(RedisClusterTest, FrozenNodeLeavesTheOthersServing) {
  store = open_bare_redis("redis+cluster://" + home.address() + "?deadline=1s");
  const Party wms = channel_on_the_other_node(quota_of(1000));
  wait_until("both nodes serve",
             [&] { return charge_with(both, wms, 0).status == ChargeStatus::charged; });
  other.freeze();
  const ChargeStatus first = charge_with(both, wms, 1).status;
  await_recovery(*store);
  other.thaw();
  EXPECT_EQ(first, ChargeStatus::unknown);
  EXPECT_EQ(acme_meter(home), "2");
}

TEST_F(RedisClusterTest, AnonymousCallersSpreadOverTheNodes) {
  for (int i = 0; i < 100; ++i) try_charge(*store, anonymous(i, quota_of(9)));
  EXPECT_EQ(store->admin()->health().value().anonymous->used, 100U);
  for (const RedisServer& node : cluster.nodes) EXPECT_GT(node.statistic("db0:keys="), 0);
}

}  // namespace
}  // namespace tilegate::redis
