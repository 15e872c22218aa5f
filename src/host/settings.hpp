#pragma once

// How an adapter opens a filter: it fills in the settings and provides a log.

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>

#include "tilegate/http/filter.hpp"
#include "tilegate/log.hpp"

namespace tilegate::host {

/// How many processes serve requests. It decides what is logged about the store at the start.
enum class Processes : std::uint8_t {
  unknown,  ///< Nothing is logged.
  one,      ///< The store's health is logged. This connects to a remote store.
  several,  ///< A store that they cannot share draws a warning. This never connects.
};

struct Settings {
  std::string policy;             ///< The path of the policy file.
  std::string store = "memory:";  ///< A URL.
  std::string audit;              ///< The folder of the audit trail; empty for none.
  std::string metrics_file;       ///< Where processes count together. It implies `metrics`.
  bool metrics = false;
  bool watch_policy = true;
  Processes processes = Processes::unknown;
};

/// The options of a filter that sends policy warnings, reloads and the state of its store to `log`,
/// which may be empty. A host then sets those that only it needs.
http::FilterOptions filter_options(const Settings& settings, const LogSink& log);

/// Blocks and fails as `Filter::open` does, and leaves it to the host to report a failure.
absl::StatusOr<http::Filter> open_filter(const Settings& settings,
                                         const http::FilterOptions& options);

/// The step after `Filter::open`, for a host that has to call that itself.
void log_store_state(const Settings& settings, const LogSink& log, CounterStore& store);

}  // namespace tilegate::host
