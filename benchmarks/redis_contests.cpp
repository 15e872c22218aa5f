// The Redis store against the plain script, on a server of its own on loopback.

#include <atomic>
#include <future>

#include "redis_peers.hpp"
#include "store/redis/protocol.hpp"
#include "store/redis/request.hpp"
#include "store/redis/script.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "workload.hpp"

namespace tilegate::bench {
namespace {

constexpr int kCrowd = 64;

/// A bucket, a quota and the meter. The consumers are on one tier, and pay different prices.
class Consumers {
 public:
  explicit Consumers(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) names_.push_back(name_of(i));
  }

  std::size_t first_turn(const benchmark::State& state) const {
    return static_cast<std::size_t>(state.thread_index()) * names_.size() / kCrowd;
  }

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

 private:
  SystemClock clock_;
  const Charge terms_ =
      conformance::make_charge(clock_.now(), conformance::consumer("", roomy_allowance()), 0);
  std::vector<std::string> names_;
};

class RedisCaller {
 public:
  RedisCaller(std::size_t consumers, const std::string& options)
      : consumers_(consumers), store_(testing_support::must_open(server_.url() + options)) {
    for (std::size_t i = 0; i < consumers; ++i) check(store_->charge(consumers_.charge_of(i)));
  }

  void block(benchmark::State& state) {
    std::size_t next = consumers_.first_turn(state);
    for ([[maybe_unused]] auto iteration : state) {
      check(store_->charge(consumers_.charge_of(next++)));
    }
    if (failed_) throw std::logic_error("the Redis store did not admit");
  }

  /// The thread starts one charge and sleeps; each callback starts the next.
  void chain_callbacks(benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
      const auto chain = std::make_shared<Chain>();
      chain->next = consumers_.first_turn(state);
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
    store_->charge_async(consumers_.charge_of(chain->next++),
                         [this, chain](const Receipt& receipt) {
                           check(receipt);
                           go_on(chain);
                         });
  }

  void check(const Receipt& receipt) {
    if (receipt.status != ChargeStatus::charged || receipt.degraded) failed_ = true;
  }

  testing_support::RedisServer server_;
  Consumers consumers_;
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

/// The call that the store would send for `count` charges, from the turn `first` on.
std::string command_for(const Consumers& consumers, std::size_t first, std::size_t count) {
  const redis::Layout layout({});
  std::vector<redis::Request> requests;
  for (std::size_t i = 0; i < count; ++i) {
    const Charge charge = consumers.charge_of(first + i);
    requests.push_back(
        redis::write_request(layout, redis::BucketClock::redis, charge,
                             {redis::Opcode::spend, 0, 1, charge.price, charge.price.quota}));
  }
  const std::string key_count = std::to_string(count);
  redis::Command words = {"EVALSHA", redis::kScriptSha1, key_count};
  for (const redis::Request& request : requests) words.push_back(request.keys[0]);
  words.push_back(requests[0].argument);
  for (std::size_t i = 1; i < count; ++i) words.push_back(requests[i].price());
  std::string command;
  redis::append_command(command, words);
  return command;
}

/// The store's script without its client, which shows what no client could save.
Contestant own_script(int threads, int batch) {
  return [=]() -> Body {
    const auto script = std::make_shared<LoadedScript>(threads, redis::kScript);
    const Consumers consumers(kRedisConsumers);
    const auto size = static_cast<std::size_t>(batch);
    std::vector<std::string> commands(kRedisConsumers);
    for (std::size_t i = 0; i < commands.size(); ++i) commands[i] = command_for(consumers, i, size);
    return written_beforehand(script, std::move(commands), batch, [](const redisReply& reply) {
      const std::string_view answer = redis::Answers({reply.str, reply.len}).next();
      return reply.type == REDIS_REPLY_STRING && !answer.empty() &&
             answer[0] <= 'C';  // 'E', 'F' and 'R' are not charged.
    });
  };
}

}  // namespace

void add_redis_contests(Measurements& all) {
  const auto alone = [&](const char* name, std::optional<double> target, const Contestant& ours) {
    all.push_back(measurement_of({name, Goal::at_most, target, ours, plain_script(1), 1, true}));
  };
  const auto in_crowd = [&](const char* name, std::optional<double> target,
                            const Contestant& ours) {
    all.push_back(
        measurement_of({name, Goal::at_least, target, ours, plain_script(kCrowd), kCrowd, true}));
  };
  alone("Redis, one caller / plain script", 1.15, redis_store(&RedisCaller::block));
  alone("lean script, one caller / plain script", std::nullopt, lean_script(1, 1));
  alone("own script, one caller / plain script", std::nullopt, own_script(1, 1));
  in_crowd("plain script / Redis, 64 threads", 1.5, redis_store(&RedisCaller::block));
  in_crowd("plain script / Redis, 64 callbacks", 2.5, redis_store(&RedisCaller::chain_callbacks));
  // With 64 in flight, one half is with Redis while the other is refilled.
  in_crowd("plain script / lean script, 32 a call", std::nullopt, lean_script(kCrowd, kCrowd / 2));
  in_crowd("plain script / own script, 32 a call", std::nullopt, own_script(kCrowd, kCrowd / 2));
  in_crowd("plain script / Redis with leases, 100 consumers", 50,
           redis_store(&RedisCaller::block, 100, "&lease=100000"));
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it does not see `std::function` free them.

}  // namespace tilegate::bench
