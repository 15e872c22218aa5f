#pragma once

// Scripts that the Redis store is measured beside, each called through hiredis alone.

#include <poll.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "store/redis/protocol.hpp"
#include "support/redis_server.hpp"
#include "workload.hpp"

namespace tilegate::bench {

inline constexpr std::size_t kRedisConsumers = 1000;

/// A script on a server of its own, and a connection for each thread.
class LoadedScript {
 public:
  LoadedScript(int threads, std::string_view source)
      : sha1_(server_.call({"SCRIPT", "LOAD", std::string(source)})) {
    for (int i = 0; i < threads; ++i) {
      connections_.emplace_back(redisConnect("127.0.0.1", server_.port()), redisFree);
    }
  }

  const std::string& sha1() const { return sha1_; }

  redisContext* connection(const benchmark::State& state) const {
    return connections_[static_cast<std::size_t>(state.thread_index())].get();
  }

  /// The consumer at which this thread begins.
  std::size_t first_consumer(const benchmark::State& state) const {
    return static_cast<std::size_t>(state.thread_index()) * kRedisConsumers / connections_.size();
  }

 private:
  testing_support::RedisServer server_;
  std::string sha1_;
  std::vector<std::unique_ptr<redisContext, void (*)(redisContext*)>> connections_;
};

using OwnedReply = std::unique_ptr<redisReply, void (*)(void*)>;

inline OwnedReply own(void* reply) {
  if (reply == nullptr) throw std::logic_error("Redis did not answer a peer");
  return {static_cast<redisReply*>(reply), freeReplyObject};
}

/// A quota alone, with one call a request.
inline Contestant plain_script(int threads) {
  constexpr const char* kSource = R"(
      local used = tonumber(redis.call('GET', KEYS[1]) or 0)
      if used + ARGV[1] > tonumber(ARGV[2]) then return 0 end
      redis.call('INCRBY', KEYS[1], ARGV[1])
      if used == 0 then redis.call('EXPIRE', KEYS[1], ARGV[3]) end
      return 1)";
  return [=]() -> Body {
    return [script = std::make_shared<LoadedScript>(threads, kSource),
            limit = std::to_string(kLimit)](benchmark::State& state) {
      std::size_t next = script->first_consumer(state);
      for ([[maybe_unused]] auto iteration : state) {
        const std::string name = name_of(next++ % kRedisConsumers);
        const OwnedReply reply =
            own(redisCommand(script->connection(state), "EVALSHA %s 1 2026-06:%b 4 %s 2678400",
                             script->sha1().c_str(), name.data(), name.size(), limit.c_str()));
        if (reply->integer != 1) throw std::logic_error("the plain script did not admit");
      }
    };
  };
}

/// Sends a command that is already written, and waits a second at most.
inline OwnedReply exchange(redisContext* connection, const std::string& command) {
  redisAppendFormattedCommand(connection, command.data(), command.size());
  int written = 0;
  redisBufferWrite(connection, &written);
  pollfd answer = {connection->fd, POLLIN, 0};
  void* reply = nullptr;
  if (poll(&answer, 1, 1000) == 1) redisGetReply(connection, &reply);
  return own(reply);
}

/// Times `commands`, of which the nth charges `batch` consumers from the nth on.
template <typename Admitted>
Body written_beforehand(std::shared_ptr<LoadedScript> script, std::vector<std::string> commands,
                        int batch, Admitted admitted) {
  return [=, script = std::move(script), commands = std::move(commands)](benchmark::State& state) {
    for (std::size_t next = script->first_consumer(state); state.KeepRunningBatch(batch);
         next += static_cast<std::size_t>(batch)) {
      if (!admitted(*exchange(script->connection(state), commands[next % kRedisConsumers]))) {
        throw std::logic_error("a script did not admit");
      }
    }
  };
}

/// The least that counts a bucket, a monthly quota and a bill that `HGET` can read, by a deadline,
/// for `batch` requests a call. It has no expiry, rules, exact fractions or checks, and no queue.
inline Contestant lean_script(int threads, int batch) {
  constexpr const char* kSource = R"(#!lua
      local call, answers = redis.call, {}
      local time = call('TIME')
      local now = time[1] * 1e6 + time[2]
      for i = 1, #KEYS do
        local cost, rate, burst, limit, month = struct.unpack('ddddd', ARGV[i])
        local tokens, updated, used, period = burst, now, 0, 0
        local stored = call('HGET', KEYS[i], 'counters')
        if stored then tokens, updated, used, period = struct.unpack('dddd', stored) end
        if period < month then used = 0 end
        tokens = math.min(tokens + (now - updated) * rate / 1e6, burst)
        if tokens < cost or used + cost > limit then return 0 end
        answers[i] = struct.pack('dddd', tokens - cost, now, used + cost, month)
        call('HSET', KEYS[i], 'counters', answers[i])
        call('HINCRBY', KEYS[i], '2026-06:maps', '4')
      end
      return answers)";
  return [=]() -> Body {
    const auto script = std::make_shared<LoadedScript>(threads, kSource);
    const std::array<double, 5> terms = {4, kRate, kBurst, kLimit, 202606};
    const auto size = static_cast<std::size_t>(batch);
    const std::string key_count = std::to_string(size);
    std::vector<std::string> commands(kRedisConsumers);
    std::vector<std::string> keys(size);
    for (std::size_t first = 0; first < kRedisConsumers; ++first) {
      for (std::size_t i = 0; i < size; ++i) keys[i] = name_of((first + i) % kRedisConsumers);
      redis::Command words = {"EVALSHA", script->sha1(), key_count};
      words.insert(words.end(), keys.begin(), keys.end());
      words.insert(words.end(), size, {reinterpret_cast<const char*>(terms.data()), sizeof terms});
      redis::append_command(commands[first], words);
    }
    return written_beforehand(script, std::move(commands), batch,
                              [size](const redisReply& reply) { return reply.elements == size; });
  };
}

}  // namespace tilegate::bench
