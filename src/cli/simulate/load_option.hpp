#pragma once

#include <string_view>

#include "analysis/simulate/load_spec.hpp"

namespace tilegate::cli {

/// Reads `viewer,count=20,zooms=5-16`. Anything else is bad usage.
analysis::LoadSpec parse_load_spec(std::string_view text);

}  // namespace tilegate::cli
