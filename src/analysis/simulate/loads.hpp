#pragma once

// Made-up callers. None heeds a refusal, so any two policies see the same requests.

#include <cstdint>
#include <vector>

#include "analysis/simulate/load_spec.hpp"
#include "analysis/traffic/traffic.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::analysis {

struct LoadRun {
  Micros start = 0;
  Micros end = 0;
  std::uint64_t seed = 0;
};

/// Adds a source for each caller of each load.
void add_loads(Traffic& traffic, const std::vector<LoadSpec>& loads, const PolicyDefinition& policy,
               const LoadRun& run);

}  // namespace tilegate::analysis
