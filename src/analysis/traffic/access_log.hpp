#pragma once

// Requests from the lines of nginx's and Apache's access logs. docs/reference/simulation.md has the
// formats.

#include <string>
#include <string_view>
#include <vector>

#include "analysis/traffic/log_format.hpp"
#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

class AccessLogParser {
 public:
  /// An empty format is the common or combined one, with whatever is commonly added to it.
  explicit AccessLogParser(std::string_view format);

  /// Throws `BadLine`.
  RecordedRequest parse(std::string_view line);

  /// Which field was last taken for the response time, where no format said so; else empty.
  std::string_view assumed_timing() const { return assumed_timing_; }

 private:
  void read_field(const LogFormat::Part& part, std::string_view value, RecordedRequest& request);
  void read_time(LogField field, std::string_view value, RecordedRequest& request);
  void read_additions(std::string_view rest, RecordedRequest& request);

  bool is_combined_;
  LogFormat format_;
  LogField time_field_ = LogField::local_time;
  LogField duration_field_ = LogField::seconds;
  std::vector<std::string_view> values_;
  std::string last_time_text_;  // Most lines repeat it.
  std::optional<Micros> last_time_;
  std::string_view assumed_timing_;
};

}  // namespace tilegate::analysis
