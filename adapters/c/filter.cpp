// Opening and operating a filter.

#include <array>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <string>
#include <utility>

#include "handles.hpp"
#include "host/settings.hpp"
#include "sized.hpp"
#include "store/process.hpp"

namespace tilegate::c {
namespace {

static_assert(kMetricsContentType == TILEGATE_METRICS_CONTENT_TYPE);

constexpr std::uint64_t kOpenFlags =
    TILEGATE_OPEN_METRICS | TILEGATE_OPEN_WATCH_POLICY | TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY |
    TILEGATE_OPEN_NO_THREADS | TILEGATE_OPEN_FORWARD_PREFLIGHTS | TILEGATE_OPEN_SEVERAL_PROCESSES;

/// The one message that needs no memory.
char no_memory_message[] = "out of memory";

void set_error(char** error, absl::string_view message) noexcept {
  if (error == nullptr) return;
  *error = strndup(message.empty() ? "" : message.data(), message.size());
  if (*error == nullptr) *error = no_memory_message;
}

/// Runs `work`, and turns its status or its exception into `error`.
template <class Work>
bool succeeds(char** error, const Work& work) noexcept {
  if (error != nullptr) *error = nullptr;
  try {
    const absl::Status status = work();
    if (status.ok()) return true;
    set_error(error, status.message());
  } catch (const std::bad_alloc&) {
    if (error != nullptr) *error = no_memory_message;
  } catch (const std::exception& exception) {
    set_error(error, exception.what());
  }
  return false;
}

/// Empty if the host has no log.
LogSink log_sink(tilegate_log_callback* callback, void* context) {
  if (callback == nullptr) return {};
  return [callback, context](LogLevel level, std::string_view line) {
    constexpr std::array kLevels = {TILEGATE_LOG_ERROR, TILEGATE_LOG_WARNING, TILEGATE_LOG_INFO};
    detail::completes([&] {
      callback(context, kLevels[static_cast<std::size_t>(level)], std::string(line).c_str());
    });
  };
}

host::Settings host_settings(const tilegate_options& given) {
  host::Settings settings;
  if (given.policy_path != nullptr) settings.policy = given.policy_path;
  if (given.store_url != nullptr) settings.store = given.store_url;
  if (given.audit_folder != nullptr) settings.audit = given.audit_folder;
  if (given.metrics_file != nullptr) settings.metrics_file = given.metrics_file;
  settings.metrics = (given.flags & TILEGATE_OPEN_METRICS) != 0;
  settings.watch_policy = (given.flags & TILEGATE_OPEN_WATCH_POLICY) != 0;
  if ((given.flags & TILEGATE_OPEN_SEVERAL_PROCESSES) != 0) {
    settings.processes = host::Processes::several;
  }
  return settings;
}

void adjust_options(const tilegate_options& given, http::FilterOptions& options) {
  if (given.max_target_size != 0) options.max_target_size = given.max_target_size;
  if (given.max_body_size != 0) options.max_body_size = given.max_body_size;
  if (options.metrics && given.metrics_capacity != 0) {
    options.metrics->capacity = given.metrics_capacity;
  }
  if (options.audit && given.audit_max_waiting != 0) {
    options.audit->max_waiting = given.audit_max_waiting;
  }
  options.fall_back_to_last_policy = (given.flags & TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY) != 0;
  options.start_threads = (given.flags & TILEGATE_OPEN_NO_THREADS) == 0;
  options.forward_preflights = (given.flags & TILEGATE_OPEN_FORWARD_PREFLIGHTS) != 0;
}

absl::Status open_filter(const tilegate_options* sized, tilegate_filter*& opened) {
  if (!has_valid_size(sized)) {
    return absl::InvalidArgumentError("tilegate_options.size must be sizeof(tilegate_options)");
  }
  const std::optional<tilegate_options> given = read_sized(sized);
  if (!given || (given->flags & ~kOpenFlags) != 0) {
    return absl::InvalidArgumentError(
        "tilegate_options sets a member or a flag that tilegate " TILEGATE_VERSION
        " does not know");
  }
  const host::Settings settings = host_settings(*given);
  if (settings.policy.empty()) {
    return absl::InvalidArgumentError("tilegate_options.policy_path must name a policy file");
  }

  auto options = host::filter_options(settings, log_sink(given->on_log, given->log_context));
  adjust_options(*given, options);
  auto filter = host::open_filter(settings, options);
  if (!filter.ok()) return filter.status();
  opened = new tilegate_filter{*std::move(filter), options.max_body_size};
  return absl::OkStatus();
}

absl::Status check_store(CounterStore& store) {
  if (store.admin() == nullptr) return absl::OkStatus();
  const absl::StatusOr<StoreHealth> health = store.admin()->health();
  if (!health.ok()) return health.status();
  for (const HealthFinding& finding : health->findings) {
    if (finding.health != Health::failure) continue;
    return absl::FailedPreconditionError(finding.detail + "; " + finding.remedy);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace tilegate::c

using tilegate::c::succeeds;

const char* tilegate_version() { return TILEGATE_VERSION; }

void tilegate_string_free(char* string) {
  if (string != tilegate::c::no_memory_message) std::free(string);
}

tilegate_filter* tilegate_open(const tilegate_options* options, char** error) {
  tilegate_filter* opened = nullptr;
  succeeds(error, [&] { return tilegate::c::open_filter(options, opened); });
  return opened;
}

void tilegate_close(tilegate_filter* filter) { delete filter; }

bool tilegate_check_store(tilegate_filter* filter, char** error) {
  return succeeds(error, [&] { return tilegate::c::check_store(filter->filter.gate().store()); });
}

bool tilegate_reload(tilegate_filter* filter, char** error) {
  return succeeds(error, [&] { return filter->filter.reload(); });
}

void tilegate_upkeep(tilegate_filter* filter) {
  // What fails is tried again at the next call.
  tilegate::detail::completes([&] { filter->filter.upkeep(); });
}

char* tilegate_metrics(tilegate_filter* filter, char** error) {
  char* copy = nullptr;
  succeeds(error, [&] {
    const absl::StatusOr<std::string> text = filter->filter.metrics();
    if (!text.ok()) return text.status();
    copy = strdup(text->c_str());
    return copy != nullptr ? absl::OkStatus()
                           : absl::ResourceExhaustedError(tilegate::c::no_memory_message);
  });
  return copy;
}
