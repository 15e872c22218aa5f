#pragma once

#include <absl/status/status.h>

#include <string_view>

#include "tilegate/detail/text.hpp"
#include "tilegate/log.hpp"

namespace tilegate::host {

/// Scripts wait for this line, so its wording must not change.
inline constexpr std::string_view kReloadedLine = "Reloaded the policy";

/// Logs each line of the status's message as an error. An OK status has none.
inline void log_errors(const LogSink& log, const absl::Status& status) {
  std::string_view rest = detail::from_absl(status.message());
  while (!rest.empty()) log(LogLevel::error, detail::take_until(rest, '\n'));
}

}  // namespace tilegate::host
