#include "metrics_server.hpp"

#include <fmt/format.h>
#include <httplib.h>
#include <sys/socket.h>

#include <chrono>
#include <future>
#include <string>
#include <utility>

namespace tilegate::rls {
namespace {

constexpr std::size_t kScrapeThreads = 2;

void answer_scrape(const http::Filter& filter, httplib::Response& response) {
  const absl::StatusOr<std::string> text = filter.metrics();
  if (text.ok()) return response.set_content(*text, std::string(kMetricsContentType));
  response.status = 501;
  response.set_content(std::string(text.status().message()), "text/plain");
}

/// In place of the default, which lets a second server share the port.
void reuse_address_only(int socket) {
  const int yes = 1;
  setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
}

}  // namespace

struct MetricsServer::State {
  httplib::Server server;
  host::Endpoint endpoint;
  std::future<bool> listening;
};

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::start(
    const http::Filter& filter, const host::Endpoint& endpoint) {
  auto state = std::make_unique<State>();
  httplib::Server& server = state->server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kScrapeThreads); };
  server.set_socket_options(reuse_address_only);
  server.set_keep_alive_max_count(1);  // An idle connection would hold a thread.
  server.set_payload_max_length(0);
  server.Get("/metrics", [&filter](const httplib::Request&, httplib::Response& response) {
    answer_scrape(filter, response);
  });

  state->endpoint = endpoint;
  if (endpoint.port == 0) state->endpoint.port = server.bind_to_any_port(endpoint.host);
  const bool bound = endpoint.port == 0 ? state->endpoint.port > 0
                                        : server.bind_to_port(endpoint.host, endpoint.port);
  if (!bound) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {} for metrics", endpoint.to_string()));
  }
  state->listening =
      std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  return std::unique_ptr<MetricsServer>(new MetricsServer(std::move(state)));
}

MetricsServer::MetricsServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

MetricsServer::~MetricsServer() {
  // `stop` does nothing until the thread has begun to listen.
  while (!state_->server.is_running()) {
    if (state_->listening.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready)
      return;
  }
  state_->server.stop();
  state_->listening.wait();
}

const host::Endpoint& MetricsServer::endpoint() const { return state_->endpoint; }

}  // namespace tilegate::rls
