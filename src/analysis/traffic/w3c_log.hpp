#pragma once

// The W3C's extended log format, as IIS and CloudFront write it.

#include <string_view>
#include <vector>

#include "analysis/traffic/log_entry.hpp"

namespace tilegate::analysis {

/// Who wrote the log, which tells the unit of `time-taken` and how URLs are escaped.
enum class W3cWriter : std::uint8_t { unknown, iis, cloudfront };

/// Adds the value of a field such as `cs-uri-stem`.
void add_w3c_field(W3cWriter writer, std::string_view name, std::string_view value,
                   LogEntry& entry);

class W3cLayout {
 public:
  /// `names` follow `#Fields:`.
  explicit W3cLayout(std::string_view names);

  /// Throws `BadLine`.
  void read(std::string_view line, LogEntry& entry) const;

 private:
  std::vector<std::string> names_;
  W3cWriter writer_ = W3cWriter::unknown;
};

}  // namespace tilegate::analysis
