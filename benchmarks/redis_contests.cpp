// The Redis store against the plain script, on a server of its own on loopback.

#include <atomic>
#include <future>

#include "redis_peers.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "workload.hpp"

namespace tilegate::bench {
namespace {

constexpr int kCrowd = 64;

/// A bucket, a quota and the meter. The consumers are on one tier, and pay different prices.
class RedisCaller {
 public:
  RedisCaller(std::size_t consumers, const std::string& options)
      : store_(testing_support::must_open(server_.url() + options)) {
    for (std::size_t i = 0; i < consumers; ++i) names_.push_back(name_of(i));
    for (std::size_t i = 0; i < consumers; ++i) check(store_->charge(charge_of(i)));
  }

  void block(benchmark::State& state) {
    auto next = static_cast<std::size_t>(state.thread_index()) * names_.size() / kCrowd;
    for ([[maybe_unused]] auto iteration : state) {
      check(store_->charge(charge_of(next++)));
    }
    if (failed_) throw std::logic_error("the Redis store did not admit");
  }

  /// The thread starts one charge and sleeps; each callback starts the next.
  void chain_callbacks(benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
      const auto chain = std::make_shared<Chain>();
      chain->next = static_cast<std::size_t>(state.thread_index()) * names_.size() / kCrowd;
      chain->left = state.max_iterations;
      go_on(chain);
      chain->ended.get_future().wait();
    }
    if (failed_) throw std::logic_error("the Redis store did not admit");
  }

 private:
  struct Chain {
    std::size_t next = 0;
    benchmark::IterationCount left = 0;
    std::promise<void> ended;
  };

  /// Made for each request, as a gate makes it and as the plain script's client makes its key.
  Charge charge_of(std::size_t turn) const {
    const std::size_t consumer = turn % names_.size();
    const auto cost = static_cast<Units>(1 + consumer % 7);
    Charge charge = terms_;
    charge.claims[0].owner = Owner::consumer(names_[consumer]);
    charge.now = clock_.now();
    charge.price = {cost, cost};
    return charge;
  }

  void go_on(const std::shared_ptr<Chain>& chain) {
    if (chain->left-- == 0 || failed_) return chain->ended.set_value();
    store_->charge_async(charge_of(chain->next++), [this, chain](const Receipt& receipt) {
      check(receipt);
      go_on(chain);
    });
  }

  void check(const Receipt& receipt) {
    if (receipt.status != ChargeStatus::charged || receipt.degraded) failed_ = true;
  }

  testing_support::RedisServer server_;
  SystemClock clock_;
  const Charge terms_ =
      conformance::make_charge(clock_.now(), conformance::consumer("", roomy_allowance()), 0);
  std::vector<std::string> names_;
  std::atomic<bool> failed_{false};
  std::shared_ptr<CounterStore> store_;
};

Contestant redis_store(void (RedisCaller::*way)(benchmark::State&),
                       std::size_t consumers = kRedisConsumers, const char* options = "") {
  return [=]() -> Body {
    const auto caller = std::make_shared<RedisCaller>(consumers, options);
    return [way, caller](auto& state) { (*caller.*way)(state); };
  };
}

}  // namespace

void add_redis_contests(Measurements& all) {
  all.push_back(measurement_of({"Redis, one caller / plain script", Goal::at_most, 1.15,
                                redis_store(&RedisCaller::block), plain_script(1), 1, true}));
  all.push_back(measurement_of({"lean script, one caller / plain script", Goal::at_most,
                                std::nullopt, lean_script(1, 1), plain_script(1), 1, true}));
  all.push_back(
      measurement_of({"plain script / Redis, 64 threads", Goal::at_least, 1.5,
                      redis_store(&RedisCaller::block), plain_script(kCrowd), kCrowd, true}));
  all.push_back(measurement_of({"plain script / Redis, 64 callbacks", Goal::at_least, 2.5,
                                redis_store(&RedisCaller::chain_callbacks), plain_script(kCrowd),
                                kCrowd, true}));
  // With 64 in flight, one half is with Redis while the other is refilled.
  all.push_back(
      measurement_of({"plain script / lean script, 32 a call", Goal::at_least, std::nullopt,
                      lean_script(kCrowd, kCrowd / 2), plain_script(kCrowd), kCrowd, true}));
  all.push_back(measurement_of({"plain script / Redis with leases, 100 consumers", Goal::at_least,
                                50, redis_store(&RedisCaller::block, 100, "&lease=100000"),
                                plain_script(kCrowd), kCrowd, true}));
}

}  // namespace tilegate::bench
