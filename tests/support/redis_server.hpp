#pragma once

// Real Redis servers on loopback, for tests that link `tilegate::redis` and hiredis.
//
// The program is the environment's TILEGATE_REDIS_SERVER, or else `redis-server`; `valkey-server`
// will do. Failures throw, which GoogleTest reports.

#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <hiredis.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "store/open_redis.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::testing_support {

/// Waits for a condition, for as long as a very busy machine may need.
inline void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out: " + what);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

inline std::shared_ptr<CounterStore> must_open(const std::string& url) {
  auto store = open_store(url);
  if (!store.ok()) throw std::runtime_error(store.status().ToString());
  return *std::move(store);
}

/// A Redis store without the decorators that `open_store` puts in front of it.
inline std::shared_ptr<detail::LeasingStore> open_bare_redis(const std::string& url) {
  detail::StoreUrl parsed = detail::StoreUrl::parse(url).value();
  absl::StatusOr<std::shared_ptr<detail::LeasingStore>> store;
  tilegate_open_redis(parsed, store);
  if (!store.ok()) throw std::runtime_error(store.status().ToString());
  return *std::move(store);
}

/// A loopback port that the system picked and that stays ours. Connections to it are refused until
/// something listens there with `SO_REUSEADDR`, as Redis does.
class ReservedPort {
 public:
  ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int on = 1;
    setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0) {
      throw std::runtime_error("no free port");
    }
    number_ = ntohs(address.sin_port);
  }
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort() { close(socket_); }

  static sockaddr_in loopback(int port) {
    return {AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  }

  int number() const { return number_; }
  int socket() const { return socket_; }
  std::string address() const { return fmt::format("127.0.0.1:{}", number_); }

 private:
  int socket_;
  int number_ = 0;
};

/// One server process. It dies with this object, or with the thread that started it.
class RedisServer {
 public:
  enum class Kind : std::uint8_t { server, sentinel };

  /// `settings` are lines of redis.conf. With `requirepass` among them, give the `password` too.
  explicit RedisServer(const std::string& settings = "", Kind kind = Kind::server,
                       std::string password = "")
      : kind_(kind), password_(std::move(password)) {
    folder_.write("redis.conf",
                  fmt::format("bind 127.0.0.1\nport {}\nunixsocket {}\ndir {}\nlogfile log\n{}{}\n",
                              port(), socket_path(), folder_.path(""),
                              kind == Kind::server ? "save \"\"\nrepl-diskless-sync-delay 0\n" : "",
                              settings));
    start();
  }
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer() { kill(); }

  int port() const { return port_.number(); }
  std::string address() const { return port_.address(); }
  std::string socket_path() const { return folder_.path("socket"); }
  /// With a deadline that a busy machine does not reach. More options may follow, each after `&`.
  std::string url() const { return fmt::format("redis://{}?deadline=30s", address()); }
  bool running() const { return process_ != 0; }

  /// Starts it again after `kill`, on the same port.
  void start() {
    const char* chosen = std::getenv("TILEGATE_REDIS_SERVER");  // NOLINT(concurrency-mt-unsafe)
    const char* program = chosen != nullptr ? chosen : "redis-server";
    const std::string settings = folder_.path("redis.conf");
    process_ = fork();
    if (process_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      execlp(program, program, settings.c_str(), kind_ == Kind::sentinel ? "--sentinel" : nullptr,
             nullptr);
      _exit(127);
    }
    if (process_ < 0) throw std::runtime_error("cannot fork");
    wait_until("Redis starts", [&] {
      if (waitpid(process_, nullptr, WNOHANG) == 0) return call({"PING"}) == "PONG";
      std::ostringstream log;
      log << std::ifstream(folder_.path("log")).rdbuf();
      throw std::runtime_error(fmt::format("{} did not start: {}", program, log.str()));
    });
  }

  void kill() {
    if (!running()) return;
    ::kill(process_, SIGKILL);
    waitpid(std::exchange(process_, 0), nullptr, 0);
  }

  void freeze() const {
    ::kill(process_, SIGSTOP);
    waitpid(process_, nullptr, WUNTRACED);
  }
  void thaw() const { ::kill(process_, SIGCONT); }

  /// The reply as text; that of an error too. Nil is empty, and a list has a line for each element.
  std::string call(const std::vector<std::string>& command) const {
    std::string text;
    for (const std::string& element : list(command)) text += (text.empty() ? "" : "\n") + element;
    return text;
  }

  /// The reply's elements, with nested lists flattened.
  std::vector<std::string> list(const std::vector<std::string>& command) const {
    const std::unique_ptr<redisContext, void (*)(redisContext*)> connection(
        redisConnectUnix(socket_path().c_str()), redisFree);
    if (connection->err != 0) return {connection->errstr};
    if (!password_.empty()) exchange(*connection, {"AUTH", password_});
    return exchange(*connection, command);
  }

  /// Runs a command that answers `OK`.
  void must(const std::vector<std::string>& command) const {
    const std::string reply = call(command);
    if (reply != "OK") throw std::runtime_error(fmt::format("{}: {}", command.front(), reply));
  }

  /// The number that follows `label` in `INFO ALL`, such as `cmdstat_hset:calls=`; 0 if none does.
  long statistic(const std::string& label) const {
    const std::string info = call({"INFO", "ALL"});
    const std::size_t found = info.find("\n" + label);
    return found == std::string::npos ? 0 : std::stol(info.substr(found + 1 + label.size()));
  }

  bool is_primary() const { return running() && list({"ROLE"}).front() == "master"; }

  /// Waits until this replica has all that `primary` has written so far.
  void catch_up_with(const RedisServer& primary) const {
    const long written = primary.statistic("master_repl_offset:");
    wait_until("a replica catches up", [&] {
      return absl::StrContains(call({"INFO", "REPLICATION"}), "master_link_status:up") &&
             statistic("master_repl_offset:") >= written;
    });
  }

 private:
  static void flatten(const redisReply& reply, std::vector<std::string>& elements) {
    if (reply.type == REDIS_REPLY_INTEGER) {
      elements.push_back(std::to_string(reply.integer));
    } else if (reply.type != REDIS_REPLY_ARRAY) {
      elements.push_back(reply.str == nullptr ? "" : std::string(reply.str, reply.len));
    }
    for (std::size_t i = 0; i < reply.elements; ++i) flatten(*reply.element[i], elements);
  }

  static std::vector<std::string> exchange(redisContext& connection,
                                           const std::vector<std::string>& command) {
    std::vector<const char*> words;
    std::vector<std::size_t> sizes;
    for (const std::string& word : command) {
      words.push_back(word.data());
      sizes.push_back(word.size());
    }
    const std::unique_ptr<void, void (*)(void*)> reply(
        redisCommandArgv(&connection, static_cast<int>(words.size()), words.data(), sizes.data()),
        freeReplyObject);
    if (!reply) return {connection.errstr};
    std::vector<std::string> elements;
    flatten(*static_cast<const redisReply*>(reply.get()), elements);
    return elements;
  }

  Kind kind_;
  std::string password_;
  ReservedPort port_;
  test::TempDir folder_;
  pid_t process_ = 0;
};

}  // namespace tilegate::testing_support
