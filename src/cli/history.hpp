#pragma once

// The forms of `usage` and `replay` that look back over days. Each may throw `Failure`.

#include <absl/time/civil_time.h>

#include "cli/commands.hpp"

namespace tilegate::cli {

/// `usage --by`
Exit show_history(const UsageCommand& command);

/// `replay --at DATE`
Exit show_refusals_of_day(const ReplayCommand& command, absl::CivilDay day);

}  // namespace tilegate::cli
