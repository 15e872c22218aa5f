#pragma once

// The layout of an access log's lines, from nginx's `log_format` or Apache's `LogFormat`.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/traffic/log_entry.hpp"

namespace tilegate::analysis {

class LogFormat {
 public:
  struct Part {
    LogColumn column;
    std::string delimiter = {};  ///< The text that follows the field.
  };

  /// Bad usage unless `text` has a time, a request and a status.
  explicit LogFormat(std::string_view text);

  /// The first is an empty field, whose delimiter is the text that begins a line.
  const std::vector<Part>& parts() const { return parts_; }

  /// Cuts a line into a value for each part, still escaped, and leaves in it whatever follows the
  /// last. Returns false if it does not fit.
  bool split(std::string_view& line, std::vector<std::string_view>& values) const;

  /// What each key means, if the format is a JSON object with one field in each value. Else empty.
  std::map<std::string, LogColumn> json_keys() const;

 private:
  void add(Part part);
  void add_variable(std::string_view& text);
  void add_directive(std::string_view& text);

  std::vector<Part> parts_ = std::vector<Part>(1);
};

/// Takes from `text` what precedes the first `delimiter` that is not escaped, and that too. An
/// empty delimiter is a space or the end. Returns false if there is none.
bool take_log_value(std::string_view& text, std::string_view delimiter, std::string_view& value);

}  // namespace tilegate::analysis
