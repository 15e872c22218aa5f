#include <fmt/format.h>
#include <pthread.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <exception>
#include <initializer_list>
#include <memory>
#include <string>

#include "host/endpoint.hpp"
#include "host/standalone.hpp"
#include "listeners.hpp"

namespace tilegate::rls {
namespace {

struct Settings {
  host::Settings filter;
  std::string listen = "127.0.0.1:8081";  ///< Empty for no gRPC.
  std::string forward_auth_listen;
  std::string metrics_listen;
};

/// Warns whenever a policy with pools comes into force in place of one without.
class PoolWarning final : public Observer {
 public:
  void on_policy(const Policy& policy) noexcept override {
    const bool has_pools = !policy.definition().pools.empty();
    if (had_pools_.exchange(has_pools) || !has_pools) return;
    host::print_line(stderr,
                     "The policy has `pools`, but tilegate-rls cannot hold slots, since no gateway "
                     "tells it when a request ends; requests wait for their buckets only");
  }

 private:
  std::atomic<bool> had_pools_{false};
};

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

/// Each forward-auth call that waits keeps a connection, and the usual soft limit is 1,024.
void raise_open_file_limit() {
  rlimit files = {};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::Status serve(const Settings& settings) {
  // Blocked before any thread starts, so that only this one receives them.
  const sigset_t awaited = signal_set({SIGHUP, SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);

  absl::StatusOr<http::Filter> filter =
      host::start_filter(settings.filter, [](http::FilterOptions& options) {
        options.gate.observers.push_back(std::make_shared<PoolWarning>());
      });
  if (!filter.ok()) return filter.status();
  if (!settings.forward_auth_listen.empty()) raise_open_file_limit();
  const auto start = [&](auto listen, const std::string& address, const char* announcement) {
    if (address.empty()) return Listening();
    Listening listener = listen(*filter, *host::Endpoint::parse(address));
    host::print_line(stdout,
                     fmt::format(fmt::runtime(announcement), listener->endpoint().to_string()));
    return listener;
  };
  const Listening metrics =
      start(listen_for_scrapes, settings.metrics_listen, "Metrics at http://{}/metrics");
  const Listening forward_auth =
      start(listen_for_forward_auth, settings.forward_auth_listen, "Forward auth at http://{}/");
  const Listening envoy = start(listen_for_envoy, settings.listen, "Listening on {}");

  // The filter logs the result of a reload.
  for (int received = 0; sigwait(&awaited, &received) == 0 && received == SIGHUP;) {
    filter->reload().IgnoreError();
  }
  // A second signal ends the process at once.
  const sigset_t fatal = signal_set({SIGINT, SIGTERM});
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  host::print_line(stdout, "Stopping");
  return absl::OkStatus();
}

int run(int argc, char** argv) {
  Settings settings;
  const auto is_endpoint = [](const std::string& text) -> std::string {
    const auto endpoint = host::Endpoint::parse(text);
    return endpoint && !endpoint->host.empty() ? "" : host::Endpoint::kSyntax;
  };
  CLI::App app("Limits requests for Envoy, Traefik and Caddy, by a policy that it reloads.",
               "tilegate-rls");
  host::add_filter_options(app, settings.filter);
  app.add_option("--listen", settings.listen, "Where Envoy calls; port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->check(is_endpoint);
  app.add_option("--forward-auth-listen", settings.forward_auth_listen,
                 "Where Traefik or Caddy calls; --listen then has no default")
      ->type_name("HOST:PORT")
      ->check(is_endpoint);
  app.add_option("--metrics-listen", settings.metrics_listen, "Where to serve /metrics over HTTP")
      ->type_name("HOST:PORT")
      ->check(is_endpoint);
  return host::parse_and_serve(app, argc, argv, [&] {
    if (!settings.forward_auth_listen.empty() && app.count("--listen") == 0) settings.listen = "";
    settings.filter.metrics = !settings.metrics_listen.empty();
    return serve(settings);
  });
}

}  // namespace
}  // namespace tilegate::rls

int main(int argc, char** argv) try {
  return tilegate::rls::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
