#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::cli {

struct FoundRefusal {
  Json record;
  Micros time = 0;
  std::string place;    ///< `FILE:LINE`
  bool folded = false;  ///< What was asked for is one of the repeats, not the record's own refusal.

  /// Whether a flood left only a count. The record then tells of the one consumer that was asked
  /// for.
  bool is_summary() const { return record.contains("summary"); }
};

/// Every refusal of the command's trace, oldest first; with no trace, the one nearest to its time.
/// Fails if there is none.
std::vector<FoundRefusal> find_refusals(const ReplayCommand& command);

}  // namespace tilegate::cli
