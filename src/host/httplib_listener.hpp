#pragma once

#include <httplib.h>
#include <sys/socket.h>

#include <chrono>
#include <future>

#include "host/endpoint.hpp"

namespace tilegate::host {

/// A cpp-httplib server that takes one request on each connection.
class HttplibListener final : public Listener {
 public:
  using Listener::Listener;

  ~HttplibListener() override {
    if (!listening_.valid()) return;
    // `stop` does nothing until the thread has begun to listen.
    while (!server_.is_running()) {
      if (listening_.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) return;
    }
    server_.stop();
    listening_.wait();
  }

  /// Give it its handlers before `start`.
  httplib::Server& server() { return server_; }

  /// Returns false, and sets `errno`, if it cannot listen.
  bool start(std::size_t threads) {
    server_.new_task_queue = [threads] { return new httplib::ThreadPool(threads); };
    // An idle connection would hold a thread, and a body that was not read would pass for a
    // request.
    server_.set_keep_alive_max_count(1);
    // The library's default is SO_REUSEPORT, with which a second server would share the port.
    server_.set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    if (endpoint_.port == 0) {
      endpoint_.port = server_.bind_to_any_port(endpoint_.host);
      if (endpoint_.port < 0) return false;
    } else if (!server_.bind_to_port(endpoint_.host, endpoint_.port)) {
      return false;
    }
    listening_ = std::async(std::launch::async, [this] { return server_.listen_after_bind(); });
    return true;
  }

 private:
  httplib::Server server_;
  std::future<bool> listening_;
};

}  // namespace tilegate::host
