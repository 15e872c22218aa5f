#pragma once

// Requests as JSON Lines. docs/cli.md lists the fields.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/http/request.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::cli {

/// A request that owns its text.
struct RecordedRequest {
  std::optional<Micros> at;
  std::optional<Address> peer;
  std::string consumer;
  std::string tier;
  std::string session;
  std::string method = "GET";
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;

  /// A view of it, whose headers are kept in `fields`.
  http::Request view(std::vector<http::Field>& fields) const;
};

/// Reads an RFC 3339 time with its offset, from 1970 to 2100.
std::optional<Micros> parse_time(std::string_view text);
inline constexpr std::string_view kTimeExpected =
    "a time from 1970 to 2100 with its zone, like 2026-06-01T12:00:00Z";

struct TraceOptions {
  /// Whether each request prints a line. A bad line then prints one too, which keeps input and
  /// output in step.
  bool prints_lines = false;
  /// Whether to read who asks and when, as well as what is asked.
  bool with_callers = true;
};

/// Hands each request of a file, or of standard input for `-`, to `handle` as soon as it is read.
/// Reports and skips bad lines, and returns how many there were.
std::uint64_t read_trace(const std::string& path, const TraceOptions& options,
                         const std::function<void(const RecordedRequest&)>& handle);

}  // namespace tilegate::cli
