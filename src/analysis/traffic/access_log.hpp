#pragma once

// Requests from the lines of an access log. docs/reference/simulation.md lists the layouts.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/traffic/log_format.hpp"
#include "analysis/traffic/w3c_log.hpp"

namespace tilegate::analysis {

class AccessLogParser {
 public:
  /// With an empty format, each line is read in whichever known layout it fits. `zone` is that of
  /// times which name none.
  explicit AccessLogParser(std::string_view format, absl::TimeZone zone = absl::UTCTimeZone());

  /// None for a comment. Throws `BadLine`.
  std::optional<RecordedRequest> parse(std::string_view line);

  /// Which field was last taken for the response time, where nothing named it; else empty.
  std::string_view assumed_timing() const { return assumed_timing_; }

 private:
  void read_known_layout(std::string_view line);
  bool read_combined(std::string_view line);
  bool read_caddy_console(std::string_view line);
  void read_additions(std::string_view rest);

  std::optional<LogFormat> format_;
  std::map<std::string, LogColumn> json_keys_;  // Of `format_`.
  std::optional<W3cLayout> w3c_;
  LogEntry entry_;
  std::string_view assumed_timing_;
};

}  // namespace tilegate::analysis
