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
  /// Bad usage unless `text` has a time, a request and a status.
  explicit LogFormat(std::string_view text);

  /// Adds a line's value for each field to `entry`, and leaves in the line whatever follows the
  /// last. Returns false, and changes neither, if it does not fit. Throws `BadLine`.
  bool read(std::string_view& line, LogEntry& entry) const;

  /// What each key means, if the format is a JSON object with one field in each value. Else empty.
  std::map<std::string, LogColumn> json_keys() const;

 private:
  struct Part {
    LogColumn column;
    std::string delimiter = {};  ///< The text that follows the field.
  };

  void add(Part part);
  void add_variable(std::string_view& text);
  void add_directive(std::string_view& text);

  /// The first is an empty field, whose delimiter is the text that begins a line.
  std::vector<Part> parts_ = std::vector<Part>(1);
};

/// Takes from `text` what precedes the first `delimiter` that is not escaped, and that too. An
/// empty delimiter is a space or the end. Returns false if there is none.
bool take_log_value(std::string_view& text, std::string_view delimiter, std::string_view& value);

/// nginx and Apache write `\xHH`, Apache also `\"`, `\\` and `\t`, and JSON has `\uHHHH` and `\/`.
std::string log_text(std::string_view value);

}  // namespace tilegate::analysis
