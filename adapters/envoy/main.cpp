#include <fmt/format.h>
#include <pthread.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "endpoint.hpp"
#include "metrics_server.hpp"
#include "server.hpp"
#include "servers/command_line.hpp"

namespace tilegate::rls {
namespace {

struct Settings {
  std::string policy;
  std::string store = "memory:";
  std::string listen = "127.0.0.1:8081";
  std::string metrics_listen;
  std::string metrics_file;
  std::string audit;
  bool watch = true;
};

void announce(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void print_warnings(const Diagnostics& diagnostics) {
  for (const Diagnostic& found : diagnostics.all()) {
    if (found.severity != Severity::warning) continue;
    std::fprintf(stderr, "%s\n", found.to_string().c_str());
  }
}

void report_reload(const absl::Status& status, const Diagnostics& diagnostics) {
  print_warnings(diagnostics);
  if (status.ok()) return announce("Reloaded the policy");
  std::fprintf(stderr, "%s\nThe old policy stays in force\n",
               std::string(status.message()).c_str());
}

absl::StatusOr<http::Filter> open_filter(const Settings& settings) {
  Diagnostics diagnostics;
  http::FilterOptions options;
  options.load.diagnostics = &diagnostics;
  if (!settings.metrics_listen.empty() || !settings.metrics_file.empty()) {
    options.metrics = MetricsOptions{settings.metrics_file};
  }
  if (!settings.audit.empty()) options.audit = AuditOptions{settings.audit};
  options.watch_policy = settings.watch;
  options.on_reload = report_reload;
  options.on_log = [](LogLevel /*level*/, std::string_view line) {
    std::fprintf(stderr, "%.*s\n", static_cast<int>(line.size()), line.data());
  };
  auto filter = http::Filter::open(settings.policy, settings.store, options);
  print_warnings(diagnostics);
  if (filter.ok()) filter->upkeep();  // Watches from now on, not only from the first call.
  return filter;
}

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

absl::Status serve(const Settings& settings) {
  // A log that nobody reads any more must not end the server.
  std::signal(SIGPIPE, SIG_IGN);
  // Before any thread starts, so that only this one hears them.
  const sigset_t awaited = signal_set({SIGHUP, SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);

  absl::StatusOr<http::Filter> filter = open_filter(settings);
  if (!filter.ok()) return filter.status();
  std::unique_ptr<MetricsServer> metrics;
  if (!settings.metrics_listen.empty()) {
    auto started = MetricsServer::start(*filter, *Endpoint::parse(settings.metrics_listen));
    if (!started.ok()) return started.status();
    metrics = *std::move(started);
    announce(fmt::format("Metrics at http://{}/metrics", metrics->endpoint().to_string()));
  }
  const auto server = Server::start(*filter, *Endpoint::parse(settings.listen));
  if (!server.ok()) return server.status();
  announce("Listening on " + (*server)->endpoint().to_string());

  // The filter reports how a reload ends.
  for (int heard = 0; sigwait(&awaited, &heard) == 0 && heard == SIGHUP;) {
    filter->reload().IgnoreError();
  }
  // A second signal does not wait.
  const sigset_t fatal = signal_set({SIGINT, SIGTERM});
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  announce("Stopping");
  return absl::OkStatus();
}

int run(int argc, char** argv) {
  Settings settings;
  const auto is_endpoint = [](const std::string& text) -> std::string {
    return Endpoint::parse(text) ? "" : "write it as HOST:PORT, with a port up to 65535";
  };
  CLI::App app("Envoy's rate limit service, by a policy that it reloads as it changes.",
               "tilegate-rls");
  servers::add_filter_options(app, settings);
  app.add_option("--listen", settings.listen, "Port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->check(is_endpoint);
  app.add_option("--metrics-listen", settings.metrics_listen, "Where to serve /metrics over HTTP")
      ->type_name("HOST:PORT")
      ->check(is_endpoint);
  return servers::parse_and_serve(app, argc, argv, [&] { return serve(settings); });
}

}  // namespace
}  // namespace tilegate::rls

int main(int argc, char** argv) {
  try {
    return tilegate::rls::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
