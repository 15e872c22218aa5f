#pragma once

#include <poll.h>

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "support/redis_server.hpp"

namespace tilegate::redis {

/// Stands between a store and a real server, one connection at a time, and spoils one script call.
class Relay {
 public:
  explicit Relay(int server_port) : server_port_(server_port) {
    listen(port_.socket(), 8);
    thread_ = std::thread([this] { serve(); });
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// The store must be gone by now.
  ~Relay() {
    shutdown(port_.socket(), SHUT_RDWR);
    thread_.join();
  }

  std::string url() const { return "redis://" + port_.address() + "?deadline=30s"; }

  /// Redis runs the next call, and the connection breaks before its reply.
  void lose_next_reply() { answer_next_call(""); }
  /// Redis never sees the next call, which gets these bytes for an answer.
  void answer_next_call(const std::string& bytes) {
    const std::lock_guard lock(mutex_);
    answer_ = bytes;
  }

 private:
  void serve() {
    for (int client = -1; (client = accept(port_.socket(), nullptr, nullptr)) >= 0;) {
      const int server = socket(AF_INET, SOCK_STREAM, 0);
      const sockaddr_in address = testing_support::ReservedPort::loopback(server_port_);
      if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
        while (pass_on(client, server)) {
        }
      }
      close(server);
      close(client);
    }
  }

  bool pass_on(int client, int server) {
    std::array<pollfd, 2> ends = {{{client, POLLIN, 0}, {server, POLLIN, 0}}};
    poll(ends.data(), ends.size(), -1);
    if (ends[1].revents != 0) return write_to(client, read_from(server));

    const std::string request = read_from(client);
    std::optional<std::string> answer;
    if (absl::StrContains(request, "EVALSHA")) {
      const std::lock_guard lock(mutex_);
      answer.swap(answer_);
    }
    if (!answer) return write_to(server, request);
    if (!answer->empty()) return write_to(client, *answer);
    write_to(server, request);
    read_from(server);
    return false;
  }

  static std::string read_from(int socket) {
    std::string bytes(65'536, '\0');
    const ssize_t size = read(socket, bytes.data(), bytes.size());
    bytes.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
    return bytes;
  }

  static bool write_to(int socket, std::string_view bytes) {
    return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }

  int server_port_;
  testing_support::ReservedPort port_;
  std::mutex mutex_;
  std::optional<std::string> answer_;
  std::thread thread_;
};

}  // namespace tilegate::redis
