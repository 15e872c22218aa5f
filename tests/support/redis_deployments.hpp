#pragma once

// A Redis Cluster, and a primary that sentinels watch.

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <cstddef>
#include <deque>
#include <string>

#include "support/redis_server.hpp"

namespace tilegate::testing_support {

/// Three primaries with a third of the slots each.
class RedisCluster {
 public:
  static constexpr int kPrimaries = 3;
  static constexpr int kSlots = 16'384;

  /// Nodes notice no failure until `add_replica_of` is called, so a busy machine upsets nothing.
  explicit RedisCluster(std::string settings = "") : settings_(std::move(settings)) {
    for (int i = 0; i < kPrimaries; ++i) {
      const RedisServer& node = add_node();
      node.must({"CLUSTER", "ADDSLOTSRANGE", std::to_string(i * kSlots / kPrimaries),
                 std::to_string((i + 1) * kSlots / kPrimaries - 1)});
      node.must({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    }
    for (std::size_t i = 1; i < nodes.size(); ++i) introduce(i);
    wait_until_agreed();
  }

  /// As `RedisServer::url`.
  std::string url() const {
    return fmt::format("redis+cluster://{},{}?deadline=30s", nodes[0].address(),
                       nodes[1].address());
  }

  int slot_of(const std::string& key) const {
    return std::stoi(nodes.back().call({"CLUSTER", "KEYSLOT", key}));
  }

  /// The node that held the key's slot at the start.
  RedisServer& first_holder_of(const std::string& key) {
    const int slot = slot_of(key);
    std::size_t index = 0;
    while (slot >= static_cast<int>(index + 1) * kSlots / kPrimaries) ++index;
    return nodes[index];
  }

  RedisServer& add_replica_of(const RedisServer& primary) {
    RedisServer& replica = add_node();
    introduce(nodes.size() - 1);
    wait_until_agreed();
    replica.must({"CLUSTER", "REPLICATE", id_of(primary)});
    replica.catch_up_with(primary);
    for (const RedisServer& node : nodes) {
      wait_until("all know the replica",
                 [&] { return absl::StrContains(node.call({"CLUSTER", "NODES"}), "slave"); });
    }
    for (const RedisServer& node : nodes)
      node.must({"CONFIG", "SET", "cluster-node-timeout", "1000"});
    return replica;
  }

  static std::string id_of(const RedisServer& node) { return node.call({"CLUSTER", "MYID"}); }

  std::deque<RedisServer> nodes;

 private:
  RedisServer& add_node() {
    return nodes.emplace_back(
        fmt::format("cluster-enabled yes\ncluster-port {}\ncluster-node-timeout 60000\n"
                    "cluster-replica-validity-factor 0\ncluster-require-full-coverage no\n"
                    "cluster-allow-replica-migration no\n{}",
                    bus_ports_.emplace_back().number(), settings_));
  }

  void introduce(std::size_t newcomer) {
    for (std::size_t i = 0; i < newcomer; ++i) {
      nodes[newcomer].must({"CLUSTER", "MEET", "127.0.0.1", std::to_string(nodes[i].port()),
                            std::to_string(bus_ports_[i].number())});
    }
  }

  void wait_until_agreed() const {
    for (const RedisServer& node : nodes) {
      wait_until("the cluster forms", [&] {
        const std::string info = node.call({"CLUSTER", "INFO"});
        return absl::StrContains(info, "cluster_state:ok") &&
               absl::StrContains(info, "cluster_slots_ok:16384") &&
               absl::StrContains(info, fmt::format("cluster_known_nodes:{}", nodes.size())) &&
               !absl::StrContains(node.call({"CLUSTER", "NODES"}), "handshake");
      });
    }
  }

  std::string settings_;
  std::deque<ReservedPort> bus_ports_;
};

/// A primary named `counters`, its replica, and three sentinels.
class WatchedRedis {
 public:
  WatchedRedis() : replica(fmt::format("replicaof 127.0.0.1 {}", primary.port())) {
    replica.catch_up_with(primary);
    for (int i = 0; i < 3; ++i) {
      sentinels.emplace_back(fmt::format("sentinel monitor counters 127.0.0.1 {} 2\n"
                                         "sentinel down-after-milliseconds counters 1500\n"
                                         "sentinel failover-timeout counters 3000",
                                         primary.port()),
                             RedisServer::Kind::sentinel);
    }
    for (const RedisServer& sentinel : sentinels) {
      wait_until("the sentinels meet", [&] {
        return absl::StrContains(sentinel.call({"INFO", "SENTINEL"}), "slaves=1,sentinels=3");
      });
    }
  }

  /// As `RedisServer::url`.
  std::string url() const {
    return fmt::format("redis+sentinel://{},{},{}/counters?deadline=30s", sentinels[0].address(),
                       sentinels[1].address(), sentinels[2].address());
  }

  RedisServer primary;
  RedisServer replica;
  std::deque<RedisServer> sentinels;
};

}  // namespace tilegate::testing_support
