#pragma once

// What the fields of an access log mean, whatever its layout.

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

enum class LogField : std::uint8_t {
  ignored,
  address,
  address_and_port,
  user,
  request_line,
  method,
  target,
  path,
  query,
  status,
  header,
  cache_status,
  waited_milliseconds,
  utc_date,  ///< Goes with `utc_time_of_day`.
  // When it arrived. Where a line has several, the later kind is the more exact.
  utc_time_of_day,
  time_without_zone,  ///< `01/Jun/2026:12:00:00.250`
  local_time,         ///< `01/Jun/2026:12:00:00 +0000`
  iso_time,
  unix_time,
  // How long it took. Where a line has several, the later kind is nearer to the render's own time.
  seconds,
  milliseconds,
  microseconds,
  nanoseconds,
  upstream_seconds,
  upstream_milliseconds,
  upstream_nanoseconds,
};

/// What a variable of nginx or a directive of Apache means, or a key or column of another log.
struct LogColumn {
  /// `name` is without its `$`.
  static LogColumn of_variable(std::string name);

  LogField field = LogField::ignored;
  std::string header = {};  ///< The name of a `header`.
};

/// Makes a request of each line's fields.
class LogEntry {
 public:
  /// `zone` is that of times which name none.
  explicit LogEntry(absl::TimeZone zone) : zone_(zone) {}

  void clear();
  /// `value` is no longer escaped. An empty one, or `-`, is none. Throws `BadLine`.
  void add(const LogColumn& column, std::string_view value);
  /// Throws `BadLine` if the time or the target is missing.
  RecordedRequest take();

 private:
  std::string& text_of(LogField field);
  void add_request_line(std::string_view value);
  void add_address(std::string_view value);
  std::optional<Micros> parse_time() const;

  absl::TimeZone zone_;
  RecordedRequest request_;
  std::string path_;
  std::string query_;
  std::string date_;
  std::string time_text_;
  LogField time_field_ = LogField::ignored;
  LogField duration_field_ = LogField::ignored;
  bool has_address_ = false;
  std::string last_time_text_;  // Most lines repeat it.
  std::optional<Micros> last_time_;
};

bool is_cache_hit(std::string_view status);

}  // namespace tilegate::analysis
