#pragma once

// The report's pictures, as inline SVG that report.css colours.

#include <string>
#include <string_view>
#include <vector>

#include "analysis/simulate/callers.hpp"

namespace tilegate::cli {

using analysis::ByOutcome;
using analysis::CallerRecord;
using analysis::Timeline;

/// A user's text as HTML.
std::string html_text(std::string_view text);
/// `1,234,567`
std::string grouped_digits(double number);
/// `5 minutes`
std::string duration_text(UnixSeconds seconds);

/// The cost of each outcome over time, with axes. The timeline must not be empty.
std::string time_plot(const Timeline& timeline, const absl::TimeZone& zone);

/// A bar of requests for each zoom up to `deepest`.
std::string zoom_plot(const std::map<int, ByOutcome>& zooms, int deepest);

/// A line for each caller: the ground that it covered at each zoom up to `deepest`.
std::string coverage_plot(const std::vector<const CallerRecord*>& callers, int deepest);

// Small enough for a table's cell.

/// The caller's cost by outcome, against the largest demand of any.
std::string demand_bar(const CallerRecord& caller, Units largest);
/// The caller's cost over the time of `whole`, against its own peak.
std::string time_strip(const CallerRecord& caller, const Timeline& whole);
/// A cell for each zoom up to `deepest`, the darker the more requests.
std::string zoom_strip(const CallerRecord& caller, int deepest);

}  // namespace tilegate::cli
