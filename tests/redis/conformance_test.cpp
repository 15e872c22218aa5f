#include "tilegate/store/conformance.hpp"

#include "support/recorded_cases.hpp"
#include "support/redis_deployments.hpp"

namespace tilegate::conformance {
namespace {

/// The cases share servers, and each has a prefix to itself.
template <typename Deployment>
std::shared_ptr<CounterStore> make_redis_store(const Settings& settings) {
  static const Deployment deployment;
  static int stores = 0;
  return testing_support::open_bare_redis(
      fmt::format("{}&clock=caller&prefix={}:&anonymous_capacity={}", deployment.url(), ++stores,
                  settings.anonymous_capacity));
}

INSTANTIATE_TEST_SUITE_P(
    Redis, CounterStoreTest,
    testing::Values(Subject{"Single", make_redis_store<testing_support::RedisServer>, true, true},
                    Subject{"Cluster", make_redis_store<testing_support::RedisCluster>, true,
                            true}),
    testing::PrintToStringParamName());

TEST(RedisTierCases, HoldOnOneServerAndOnACluster) {
  for (const auto make : {make_redis_store<testing_support::RedisServer>,
                          make_redis_store<testing_support::RedisCluster>}) {
    for (const char* file : {"tiers.jsonl", "reloads.jsonl"}) {
      testing_support::run_recorded_cases(file, [&] { return make({}); });
    }
  }
}

}  // namespace
}  // namespace tilegate::conformance
