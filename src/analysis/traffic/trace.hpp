#pragma once

// Requests as JSON Lines. docs/reference/cli.md lists the fields.

#include <string_view>

#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

/// Reads what is asked and, if `with_caller`, who asks and when. A line without a time is at
/// `previous`. Throws `BadLine`.
RecordedRequest parse_trace_line(std::string_view line, bool with_caller, Micros previous);

}  // namespace tilegate::analysis
