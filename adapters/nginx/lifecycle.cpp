// The master opens the filter with its own rights, and the workers inherit it.

#include <array>
#include <filesystem>
#include <string>
#include <utility>

#include "async_task.hpp"
#include "host/forking_server.hpp"
#include "host/log.hpp"
#include "module.hpp"

namespace tilegate::nginx {
namespace {

namespace fs = std::filesystem;

/// Null unless the configuration has a policy.
MainSettings* settings_of(ngx_cycle_t* cycle) {
  auto* const settings =
      static_cast<MainSettings*>(ngx_http_cycle_get_module_main_conf(cycle, http_module));
  return settings != nullptr && settings->policy.data != nullptr ? settings : nullptr;
}

/// While a configuration is being read, `ngx_cycle` is still the old one, whose log is in use.
void log_line(LogLevel level, std::string_view line) noexcept {
  constexpr std::array<ngx_uint_t, 3> kLevels = {NGX_LOG_ERR, NGX_LOG_WARN, NGX_LOG_NOTICE};
  ngx_time_update();  // An idle worker still has the time of its last event.
  report(kLevels[static_cast<std::size_t>(level)], ngx_cycle->log, line);
}

void make_absolute(ngx_cycle_t* cycle, const ngx_str_t& base, ngx_str_t& path) {
  if (path.len == 0) return;
  path = copy(cycle->pool, fs::absolute(fs::path(view(base)) / view(path)).native());
}

absl::Status open_for_cycle(ngx_cycle_t* cycle, MainSettings& settings) {
  if (settings.store.data == nullptr) {
    return absl::InvalidArgumentError(
        "there is no store; add \"tilegate_store file:PATH\" or a Redis URL to the http block");
  }
  const auto& core =
      *reinterpret_cast<ngx_core_conf_t*>(ngx_get_conf(cycle->conf_ctx, ngx_core_module));
  make_absolute(cycle, cycle->conf_prefix, settings.policy);
  make_absolute(cycle, cycle->prefix, settings.audit);
  make_absolute(cycle, cycle->prefix, settings.metrics_file);

  host::Settings plain;
  plain.policy = view(settings.policy);
  plain.store = view(settings.store);
  plain.audit = view(settings.audit);
  plain.metrics_file = view(settings.metrics_file);
  plain.metrics = settings.scrape_threads != nullptr;
  plain.watch_policy = settings.watch_policy != 0;
  const host::ForkingServer server = {view(cycle->prefix), core.user, core.group,
                                      core.worker_processes > 1, ngx_test_config != 0};
  absl::StatusOr<http::Filter> filter = host::open_for_workers(plain, server, log_line);
  if (!filter.ok()) return filter.status();
  settings.filter = &make_in_pool<std::optional<http::Filter>>(cycle->pool);
  settings.filter->emplace(*std::move(filter));
  return absl::OkStatus();
}

void check_access(ngx_log_t* log, const ngx_str_t& path, int mode, const char* consequence) {
  if (access(std::string(view(path)).c_str(), mode) == 0) return;
  ngx_log_error(NGX_LOG_ERR, log, errno, "tilegate: the workers' user cannot use %V, so %s", &path,
                consequence);
}

}  // namespace

char* open_filter(ngx_cycle_t* cycle, void* /*unused*/) noexcept {
  MainSettings* const settings = settings_of(cycle);
  // A bad policy must not keep `nginx -s` from stopping the server or reopening its logs.
  if (settings == nullptr || ngx_process == NGX_PROCESS_SIGNALLER) return nullptr;
  return guarded(cycle->log, configuration_error(), [&] {
    const absl::Status status = open_for_cycle(cycle, *settings);
    host::log_errors(
        [&](LogLevel, std::string_view line) { report(NGX_LOG_EMERG, cycle->log, line); }, status);
    return status.ok() ? nullptr : configuration_error();
  });
}

ngx_int_t start_worker(ngx_cycle_t* cycle) noexcept {
  MainSettings* const settings = settings_of(cycle);
  if (settings == nullptr || ngx_process == NGX_PROCESS_HELPER) return NGX_OK;
  return guarded<ngx_int_t>(cycle->log, NGX_ERROR, [&] {
    if (settings->watch_policy != 0) {
      check_access(cycle->log, settings->policy, R_OK, "an edit needs \"nginx -s reload\"");
    }
    if (settings->audit.len > 0) {
      check_access(cycle->log, settings->audit, W_OK | X_OK, "refusals are not recorded");
    }
    AsyncTask::open_queue(cycle->log);
    (*settings->filter)->upkeep();
    return NGX_OK;
  });
}

void stop_worker(ngx_cycle_t* cycle) noexcept {
  MainSettings* const settings = settings_of(cycle);
  if (settings == nullptr) return;
  AsyncTask::close_queue();
  settings->filter->reset();  // Returns leases, and writes the journal and the audit trail.
}

}  // namespace tilegate::nginx
