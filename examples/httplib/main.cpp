// A map server on cpp-httplib. It listens on 127.0.0.1, and reloads its policy when that changes.
//
//   tilegate-httplib-server policy.yaml memory: 8080

#include <absl/strings/numbers.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <exception>
#include <future>
#include <iostream>
#include <string>
#include <tilegate/httplib.hpp>

namespace {

/// A request that waits occupies a thread, so there are far more of them than the pool has slots.
constexpr std::size_t kThreads = 64;

/// Stands for your renderer.
void render(const httplib::Request& /*request*/, httplib::Response& response) {
  response.set_content(
      "<svg xmlns='http://www.w3.org/2000/svg' width='256' height='256'>"
      "<circle cx='128' cy='128' r='120' fill='teal'/></svg>",
      "image/svg+xml");
}

/// Serves until SIGINT or SIGTERM. Returning lets the filter's destructor run, which sends the
/// store what has yet to be billed.
bool listen_until_signal(httplib::Server& server, const sigset_t& signals) {
  std::future<bool> listening = std::async(std::launch::async, [&server] {
    const bool succeeded = server.listen_after_bind();
    kill(getpid(), SIGTERM);  // Ends the wait below if the server stopped by itself.
    return succeeded;
  });
  int received = 0;
  sigwait(&signals, &received);
  // `stop` does nothing to a server that has yet to start.
  const std::chrono::milliseconds pause(1);
  while (!server.is_running() && listening.wait_for(pause) != std::future_status::ready) continue;
  server.stop();
  return listening.get();
}

int serve(const tilegate::http::Filter& filter, int port, const sigset_t& signals) {
  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server.set_tcp_nodelay(true);
  server.set_payload_max_length(1 << 20);  // httplib reads a body before any handler runs.

  server.Get("/metrics", [&filter](const httplib::Request&, httplib::Response& response) {
    const absl::StatusOr<std::string> text = filter.metrics();
    response.status = text.ok() ? 200 : 501;
    response.set_content(text.value_or(text.status().ToString()),
                         std::string(tilegate::kMetricsContentType));
  });
  tilegate::WaitOptions waiting;
  waiting.workers = kThreads;
  // On every path, so that the filter also gets preflights and requests for the prices.
  const httplib::Server::Handler guarded = tilegate::httplib::guard(filter, render, {}, waiting);
  server.Get(".*", guarded).Post(".*", guarded).Options(".*", guarded);

  if (port == 0) {
    port = server.bind_to_any_port("127.0.0.1");
  } else if (!server.bind_to_port("127.0.0.1", port)) {
    port = -1;
  }
  if (port < 0) {
    std::cerr << "Cannot listen on that port\n";
    return 1;
  }
  std::cout << "Listening on http://127.0.0.1:" << port << '\n' << std::flush;
  return listen_until_signal(server, signals) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  int port = 0;
  if (argc < 4 || argc > 5 || !absl::SimpleAtoi(argv[3], &port) || port < 0 || port > 65'535) {
    std::cerr << "Usage: " << argv[0] << " POLICY STORE_URL PORT [AUDIT_FOLDER]\n";
    return 2;
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // Before any thread starts.

  tilegate::http::FilterOptions options;
  options.metrics = tilegate::MetricsOptions{};
  if (argc == 5) options.audit = tilegate::AuditOptions{argv[4]};
  options.watch_policy = true;
  options.on_log = [](tilegate::LogLevel, std::string_view line) {
    std::cerr << std::string(line) + '\n';
  };
  absl::StatusOr<tilegate::http::Filter> filter =
      tilegate::http::Filter::open(argv[1], argv[2], options);
  if (!filter.ok()) {
    std::cerr << filter.status().message() << '\n';
    return 1;
  }
  filter->upkeep();  // Watches from now on, not only from the first request.
  return serve(*filter, port, signals);
} catch (const std::exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
