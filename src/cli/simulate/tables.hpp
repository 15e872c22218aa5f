#pragma once

// A simulation's results as tables and as JSON.

#include <string>
#include <vector>

#include "analysis/simulate/simulation.hpp"
#include "cli/terminal.hpp"

namespace tilegate::cli {

using analysis::CallerRecord;
using analysis::Summary;
using analysis::Tally;

Json summary_json(const Summary& summary, bool with_baseline);
void print_summary(const Summary& summary);
std::string agreement_text(const analysis::LogAgreement& agreement);

/// `1.5 s` or `20 ms`
std::string wait_text(Micros wait);

/// Its name, slots, how busy it was, requests, waits, longest wait and refusals.
std::vector<std::string> pool_cells(const std::string& name, const analysis::PoolSummary& pool);

Json advice_json(const std::vector<analysis::Advice>& advice);
/// A sentence or two for each allowance, with the names of settings in backquotes.
std::vector<std::string> advice_lines(const std::vector<analysis::Advice>& advice, double percent);

Json caller_json(const CallerRecord& caller, bool with_baseline, bool with_demand);
void print_callers(const std::vector<const CallerRecord*>& callers);
void print_changes(const std::vector<const CallerRecord*>& callers, const Tally& total);

}  // namespace tilegate::cli
