#pragma once

// Access logs that have a JSON object on each line.

#include <map>
#include <string>
#include <string_view>

#include "analysis/traffic/log_entry.hpp"

namespace tilegate::analysis {

/// Whether the line has keys that only a log has, and not a trace.
bool is_json_log(std::string_view line);

/// Reads the members that `keys` names or, if it is empty, those of the program that wrote the
/// line. Returns false if the line is no JSON object. Throws `BadLine`.
bool read_json_log(std::string_view line, const std::map<std::string, LogColumn>& keys,
                   LogEntry& entry);

}  // namespace tilegate::analysis
