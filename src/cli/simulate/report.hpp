#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/simulate/expectation.hpp"
#include "cli/simulate/tables.hpp"

namespace tilegate::cli {

struct SimulationResults {
  const SimulateCommand& command;
  const Policy& policy;
  const Summary& summary;
  const analysis::Callers& callers;  ///< A report needs their zooms and times.
  std::vector<Finding> findings;
  std::uint64_t skipped_lines = 0;
  double serve_percent = 0;  ///< 0 if there is no advice.
  std::vector<analysis::Advice> advice = {};
};

/// One page, with no script and nothing to fetch.
std::string html_report(const SimulationResults& results);

}  // namespace tilegate::cli
