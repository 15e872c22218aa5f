// The Redis store against the plain script, on a server of its own on loopback.

#include <atomic>
#include <future>

#include "support/redis_server.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "workload.hpp"

namespace tilegate::bench {
namespace {

constexpr std::size_t kRedisConsumers = 1000;
constexpr int kCrowd = 64;

constexpr const char* kQuotaAlone = R"(
    local used = tonumber(redis.call('GET', KEYS[1]) or 0)
    if used + ARGV[1] > tonumber(ARGV[2]) then return 0 end
    redis.call('INCRBY', KEYS[1], ARGV[1])
    if used == 0 then redis.call('EXPIRE', KEYS[1], ARGV[3]) end
    return 1)";

/// The commands of our usual charge, with no arithmetic and no balance in the answer.
constexpr const char* kCommandsAlone = R"(#!lua
    redis.call('TIME')
    redis.call('HMGET', KEYS[1], 'bucket', 'quota', 'meter')
    redis.call('HSET', KEYS[1], 'bucket', ARGV[1], 'quota', ARGV[2], 'meter', ARGV[3])
    return 1)";

/// One call a request, on a connection for each thread.
class PlainScript {
 public:
  PlainScript(int threads, const char* script) {
    sha1_ = server_.call({"SCRIPT", "LOAD", script});
    for (int i = 0; i < threads; ++i) {
      connections_.emplace_back(redisConnect("127.0.0.1", server_.port()), redisFree);
    }
  }

  void run(benchmark::State& state) const {
    const auto thread = static_cast<std::size_t>(state.thread_index());
    std::size_t next = thread * kRedisConsumers / connections_.size();
    for ([[maybe_unused]] auto iteration : state) {
      const std::string name = name_of(next++ % kRedisConsumers);
      const std::unique_ptr<void, void (*)(void*)> reply(
          redisCommand(connections_[thread].get(), "EVALSHA %s 1 2026-06:%b 4 %s 2678400",
                       sha1_.c_str(), name.data(), name.size(), limit_.c_str()),
          freeReplyObject);
      if (!reply || static_cast<const redisReply*>(reply.get())->integer != 1) {
        throw std::logic_error("the plain script did not admit");
      }
    }
  }

 private:
  testing_support::RedisServer server_;
  std::string limit_ = std::to_string(kLimit);
  std::string sha1_;
  std::vector<std::unique_ptr<redisContext, void (*)(redisContext*)>> connections_;
};

/// A bucket, a quota and the meter.
class RedisCaller {
 public:
  RedisCaller(std::size_t consumers, const std::string& options)
      : store_(testing_support::must_open(server_.url() + options)) {
    for (std::size_t i = 0; i < consumers; ++i) {
      charges_.push_back(conformance::make_charge(
          SystemClock().now(), conformance::consumer(name_of(i), roomy_allowance()), 4));
      check(store_->charge(charges_.back()));
    }
  }

  void block(benchmark::State& state) {
    auto next = static_cast<std::size_t>(state.thread_index()) * charges_.size() / kCrowd;
    for ([[maybe_unused]] auto iteration : state) {
      check(store_->charge(charges_[next++ % charges_.size()]));
    }
    if (failed_) throw std::logic_error("the Redis store did not admit");
  }

  /// Leases go by the time, so these charges read the clock.
  void block_in_time(benchmark::State& state) {
    auto next = static_cast<std::size_t>(state.thread_index()) * charges_.size() / kCrowd;
    for ([[maybe_unused]] auto iteration : state) {
      Charge charge = charges_[next++ % charges_.size()];
      charge.now = clock_.now();
      check(store_->charge(charge));
    }
    if (failed_) throw std::logic_error("the Redis store did not admit");
  }

  /// The thread starts one charge and sleeps; each callback starts the next.
  void chain_callbacks(benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
      const auto chain = std::make_shared<Chain>();
      chain->next = static_cast<std::size_t>(state.thread_index()) * charges_.size() / kCrowd;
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

  void go_on(const std::shared_ptr<Chain>& chain) {
    if (chain->left-- == 0 || failed_) return chain->ended.set_value();
    store_->charge_async(charges_[chain->next++ % charges_.size()],
                         [this, chain](const Receipt& receipt) {
                           check(receipt);
                           go_on(chain);
                         });
  }

  void check(const Receipt& receipt) {
    if (receipt.status != ChargeStatus::charged || receipt.degraded) failed_ = true;
  }

  testing_support::RedisServer server_;
  SystemClock clock_;
  std::vector<Charge> charges_;
  std::atomic<bool> failed_{false};
  std::shared_ptr<CounterStore> store_;
};

Contestant plain_script(int threads, const char* source = kQuotaAlone) {
  return [=]() -> Body {
    return [script = std::make_shared<PlainScript>(threads, source)](auto& state) {
      script->run(state);
    };
  };
}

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
  all.push_back(
      measurement_of({"Redis's floor, one caller / plain script", Goal::at_most, std::nullopt,
                      plain_script(1, kCommandsAlone), plain_script(1), 1, true}));
  all.push_back(
      measurement_of({"plain script / Redis, 64 threads", Goal::at_least, 1.5,
                      redis_store(&RedisCaller::block), plain_script(kCrowd), kCrowd, true}));
  all.push_back(measurement_of({"plain script / Redis, 64 callbacks", Goal::at_least, 2.5,
                                redis_store(&RedisCaller::chain_callbacks), plain_script(kCrowd),
                                kCrowd, true}));
  all.push_back(measurement_of({"plain script / Redis with leases, 100 consumers", Goal::at_least,
                                50, redis_store(&RedisCaller::block_in_time, 100, "&lease=100000"),
                                plain_script(kCrowd), kCrowd, true}));
}

}  // namespace tilegate::bench
