#include "host/settings.hpp"

#include <fmt/format.h>

#include "tilegate/detail/text.hpp"

namespace tilegate::host {
namespace {

void warn_if_unshared(const LogSink& log, CounterStore& store) {
  if (store.may_wait()) return;
  const absl::StatusOr<StoreHealth> health = store.admin()->health();
  if (!health.ok() || health->shared) return;
  log(LogLevel::warning,
      "The store is private to a process, so each process grants the whole allowance and its "
      "counts end with it; use a `file:` or `redis:` store");
}

/// Only the scheme of `url` is logged, since the rest may hold a password.
void log_health(const LogSink& log, CounterStore& store, const std::string& url) {
  const std::string kind = url.empty() ? "memory" : url.substr(0, url.find(':'));
  const absl::StatusOr<StoreHealth> health = store.admin()->health();
  if (!health.ok()) {
    log(LogLevel::error, fmt::format("Store: {}, which cannot be used: {}", kind,
                                     detail::from_absl(health.status().message())));
    return log(LogLevel::error, "Until it can, requests follow `on_store_failure`");
  }
  log(LogLevel::info,
      fmt::format("Store: {}, which {}", kind,
                  health->shared ? "answers" : "counts for this server alone until it ends"));
  for (const HealthFinding& found : health->findings) {
    if (found.health == Health::ok) continue;
    const bool is_warning = found.health == Health::warning;
    log(is_warning ? LogLevel::warning : LogLevel::error,
        fmt::format("Store {}: {}; {}", is_warning ? "warning" : "failure", found.detail,
                    found.remedy));
  }
}

}  // namespace

http::FilterOptions filter_options(const Settings& settings, const LogSink& log) {
  http::FilterOptions options;
  if (settings.metrics || !settings.metrics_file.empty()) {
    options.metrics = MetricsOptions{settings.metrics_file};
  }
  if (!settings.audit.empty()) options.audit = AuditOptions{settings.audit};
  options.watch_policy = settings.watch_policy;
  options.on_log = log;
  options.several_processes = settings.processes == Processes::several;
  return options;
}

void log_store_state(const Settings& settings, const LogSink& log, CounterStore& store) {
  if (!log || store.admin() == nullptr) return;
  if (settings.processes == Processes::one) log_health(log, store, settings.store);
  if (settings.processes == Processes::several) warn_if_unshared(log, store);
}

absl::StatusOr<http::Filter> open_filter(const Settings& settings,
                                         const http::FilterOptions& options) {
  auto filter = http::Filter::open(settings.policy, settings.store, options);
  if (filter.ok()) log_store_state(settings, options.on_log, filter->gate().store());
  return filter;
}

}  // namespace tilegate::host
