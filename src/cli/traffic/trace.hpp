#pragma once

// Requests as JSON Lines. docs/cli.md lists the fields.

#include <optional>
#include <string_view>

#include "cli/traffic/request.hpp"

namespace tilegate::cli {

/// Reads an RFC 3339 time with its offset, from 1970 to 2100.
std::optional<Micros> parse_time(std::string_view text);
/// The same in a format of `absl::ParseTime`.
std::optional<Micros> parse_time(std::string_view text, const char* format);
inline constexpr std::string_view kTimeExpected =
    "a time from 1970 to 2100 with its zone, like 2026-06-01T12:00:00Z";

/// Reads what is asked and, if `with_caller`, who asks and when. A line without a time is at
/// `previous`. Throws `BadLine`.
RecordedRequest parse_trace_line(std::string_view line, bool with_caller, Micros previous);

}  // namespace tilegate::cli
