#pragma once

#include <absl/status/status.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilegate {

/// Where a part of a policy was written. A policy built in code has no file.
struct Origin {
  std::shared_ptr<const std::string> file;
  int line = 0;    ///< From 1.
  int column = 0;  ///< From 1.
};

namespace detail {

/// A user's text for a message: in quotes, escaped, and cut short.
inline std::string quote(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 80);
  const auto inside_character = [&] { return (text[size] & 0xC0) == 0x80; };
  while (size > 0 && size < text.size() && inside_character()) --size;
  return fmt::format("'{}{}'", absl::Utf8SafeCHexEscape(std::string(text.substr(0, size))),
                     size < text.size() ? "..." : "");
}

}  // namespace detail

enum class Severity : std::uint8_t { warning, error };

/// One problem with a policy.
struct Diagnostic {
  Severity severity = Severity::error;
  Origin origin;
  std::string cause;
  std::string remedy;

  /// `policy.yaml:12:5: error: cause; remedy`
  std::string to_string() const {
    const std::string place =
        origin.file ? fmt::format("{}:{}:{}: ", *origin.file, origin.line, origin.column) : "";
    return fmt::format("{}{}: {}; {}", place, severity == Severity::error ? "error" : "warning",
                       cause, remedy);
  }
};

/// Every problem with a policy, so that all can be mended at once. Not thread-safe.
class Diagnostics {
 public:
  void add(Diagnostic found) {
    if (found.severity == Severity::error) has_errors_ = true;
    all_.push_back(std::move(found));
  }
  void error(Origin origin, std::string cause, std::string remedy) {
    add({Severity::error, std::move(origin), std::move(cause), std::move(remedy)});
  }
  void warning(Origin origin, std::string cause, std::string remedy) {
    add({Severity::warning, std::move(origin), std::move(cause), std::move(remedy)});
  }

  const std::vector<Diagnostic>& all() const { return all_; }

  bool has_errors() const { return has_errors_; }

  /// OK, or `InvalidArgument` with a line for each error.
  absl::Status status() const {
    std::string lines;
    for (const Diagnostic& found : all_) {
      if (found.severity != Severity::error) continue;
      if (!lines.empty()) lines += '\n';
      lines += found.to_string();
    }
    return lines.empty() ? absl::OkStatus() : absl::InvalidArgumentError(lines);
  }

 private:
  std::vector<Diagnostic> all_;
  bool has_errors_ = false;
};

}  // namespace tilegate
