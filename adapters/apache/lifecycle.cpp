// The parent opens the filter with its own rights, and its children inherit it.

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <optional>
#include <utility>

#include "host/forking_server.hpp"
#include "host/log.hpp"
#include "host/policy_file.hpp"
#include "module.hpp"
#include "stop_signals.hpp"

// It needs Apache's other headers first.
#include <unixd.h>

namespace tilegate::apache {
namespace {

struct OpenFilter {
  http::Filter filter;
  host::FileStamps policy_files;  ///< As the parent read them; empty unless they are watched.
};

/// It outlives a restart, which may bring a bad policy. It is not destroyed by `exit`, since other
/// modules fork helpers that know nothing of it.
std::optional<OpenFilter>& opened() {
  static auto& instance = *new std::optional<OpenFilter>;
  return instance;
}

void log_line(LogLevel level, std::string_view line) noexcept {
  constexpr std::array<int, 3> kLevels = {APLOG_ERR, APLOG_WARNING, APLOG_NOTICE};
  report(kLevels[static_cast<std::size_t>(level)], ap_server_conf, line);
}

void log_to_terminal(LogLevel /*level*/, std::string_view line) noexcept {
  report(APLOG_STARTUP | APLOG_WARNING, nullptr, line);
}

absl::StatusOr<http::Filter> open_from_settings(bool only_testing, const LogSink& log) {
  return host::open_for_workers(
      server_settings(),
      {ap_server_root, ap_unixd_config.user_id, ap_unixd_config.group_id, true, only_testing}, log);
}

int status_after_logging(const absl::Status& status, const LogSink& log) {
  host::log_errors(log, status);
  return status.ok() ? OK : HTTP_INTERNAL_SERVER_ERROR;
}

host::FileStamps watched_files() {
  if (!server_settings().watch_policy) return {};
  host::PolicyFile file(server_settings().policy, {});
  file.load(nullptr, 0).IgnoreError();  // Opening the filter reports it.
  return file.stamps();
}

int open_for_children() {
  host::FileStamps files = watched_files();
  absl::StatusOr<http::Filter> filter = open_from_settings(false, log_line);
  if (filter.ok()) {
    opened() = OpenFilter{*std::move(filter), std::move(files)};
    return OK;
  }
  host::log_errors(log_line, filter.status());
  if (!opened()) return HTTP_INTERNAL_SERVER_ERROR;
  // Apache cannot go back to its old configuration, and would exit.
  log_line(LogLevel::error, "The old policy and store stay in force");
  return OK;
}

void check_access(const std::string& path, int mode, std::string_view consequence) {
  if (path.empty() || access(path.c_str(), mode) == 0) return;
  log_line(LogLevel::error, fmt::format("Apache's user cannot use {}, so {}", path, consequence));
}

apr_status_t stop_child(void* /*unused*/) noexcept {
  opened().reset();  // Returns leases, and writes the journal and the audit trail.
  return APR_SUCCESS;
}

}  // namespace

int forget_settings(apr_pool_t* /*configuration*/, apr_pool_t* /*log*/,
                    apr_pool_t* /*scratch*/) noexcept {
  server_settings() = {};
  return OK;
}

int check_settings(apr_pool_t* /*configuration*/, apr_pool_t* /*log*/, apr_pool_t* /*scratch*/,
                   server_rec* /*server*/) noexcept {
  const ServerSettings& settings = server_settings();
  if (settings.policy.empty() && !settings.is_used) return OK;
  if (settings.policy.empty() || settings.store.empty()) {
    log_to_terminal(LogLevel::error,
                    settings.policy.empty()
                        ? "there is no policy; add \"TilegatePolicy FILE\""
                        : "there is no store; add \"TilegateStore file:PATH\" or a Redis URL");
    return HTTP_INTERNAL_SERVER_ERROR;
  }
  // This also runs for `-k stop`, which a bad policy must not prevent.
  if (ap_state_query(AP_SQ_RUN_MODE) != AP_SQ_RM_CONFIG_TEST) return OK;
  return guarded(nullptr, HTTP_INTERNAL_SERVER_ERROR, [] {
    return status_after_logging(open_from_settings(true, log_to_terminal).status(),
                                log_to_terminal);
  });
}

int open_filter(apr_pool_t* /*configuration*/, apr_pool_t* /*log*/, apr_pool_t* /*scratch*/,
                server_rec* server) noexcept {
  return guarded(server, HTTP_INTERNAL_SERVER_ERROR, [] {
    if (server_settings().policy.empty()) {
      opened().reset();
      return OK;
    }
    // Apache reads its configuration twice at the start. Only the first failure sets its status.
    if (ap_state_query(AP_SQ_MAIN_STATE) == AP_SQ_MS_CREATE_PRE_CONFIG) {
      return status_after_logging(open_from_settings(true, {}).status(), log_line);
    }
    return open_for_children();
  });
}

void start_child(apr_pool_t* child, server_rec* server) noexcept {
  if (!opened()) return;
  int threaded = AP_MPMQ_NOT_SUPPORTED;
  ap_mpm_query(AP_MPMQ_IS_THREADED, &threaded);
  StopSignalsBlocked::is_needed = threaded == AP_MPMQ_NOT_SUPPORTED;
  const StopSignalsBlocked blocked;
  apr_pool_cleanup_register(child, nullptr, stop_child, apr_pool_cleanup_null);
  guarded(server, OK, [] {
    const ServerSettings& settings = server_settings();
    if (settings.watch_policy) check_access(settings.policy, R_OK, "an edit needs a restart");
    check_access(settings.audit, W_OK | X_OK, "refusals are not recorded");
    // Apache starts children at any time, and the parent's policy may be long out of date.
    auto& [filter, files] = *opened();
    if (host::refresh_stamps(files) != files) filter.reload().IgnoreError();  // It logs a failure.
    filter.upkeep();
    return OK;
  });
}

http::Filter* current_filter() noexcept { return opened() ? &opened()->filter : nullptr; }

}  // namespace tilegate::apache
