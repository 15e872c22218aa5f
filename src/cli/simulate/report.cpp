#include "cli/simulate/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/report_style.hpp"
#include "cli/simulate/plots.hpp"

namespace tilegate::cli {
namespace {

using CallerList = std::vector<const CallerRecord*>;

constexpr std::size_t kMostReportRows = 40;

template <typename Number>
std::string number_html(Number number) {
  return grouped_digits(static_cast<double>(number));
}

std::string html_row(std::string_view tag, const std::vector<std::string>& cells) {
  std::string row = "<tr>";
  for (const std::string& cell : cells) row += fmt::format("<{0}>{1}</{0}>", tag, cell);
  return row + "</tr>\n";
}

std::string html_section(std::string_view id, std::string_view title, std::string_view note,
                         std::string_view content) {
  return fmt::format(R"(<section id="{}"><h2>{}</h2><p>{}</p><div>{}</div></section>)"
                     "\n",
                     id, title, note, content);
}

std::string file_name_of(const std::string& path) {
  return std::filesystem::path(path).filename().string();
}

std::string report_heading(const SimulationResults& results) {
  const SimulateCommand& command = results.command;
  std::vector<std::string> sources(command.files.size());
  std::transform(command.files.begin(), command.files.end(), sources.begin(), file_name_of);
  if (!command.loads.empty()) {
    sources.push_back(
        fmt::format("{} of seed {}", counted(command.loads.size(), "made-up load"), command.seed));
  }
  std::string note =
      fmt::format("On {}. Policy version {}.", admin::some_of(sources), results.policy.version());
  if (results.skipped_lines > 0)
    note += fmt::format(" Skipped {}.", counted(results.skipped_lines, "bad line"));
  if (results.summary.agreement.requests() > 0)
    note += ' ' + agreement_text(results.summary.agreement);
  return fmt::format("<h1>Simulation of {}</h1><p>{}</p>\n",
                     html_text(file_name_of(command.policy)), html_text(note));
}

std::string report_totals(const Tally& total, std::size_t callers) {
  const auto figure = [](std::string_view name, auto number) {
    return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, number_html(number));
  };
  std::string figures = figure("callers", callers) + figure("requests", total.requests) +
                        figure("units served", total.cost);
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (total.outcomes[i] > 0) figures += figure(kOutcomeNames[i], total.outcomes[i]);
  }
  if (total.unenforced > 0) figures += figure("unenforced", total.unenforced);
  return "<dl>" + figures + "</dl>\n";
}

std::string findings_section(const std::vector<Finding>& findings) {
  if (findings.empty()) return {};
  std::string items;
  for (const Finding& finding : findings) {
    items += fmt::format(R"(<li><b class="{0}">{0}</b> <code>{1}</code> {2}</li>)",
                         finding.met ? "ok" : "failed", html_text(finding.expectation),
                         finding.found_text());
  }
  return html_section("expectations", "Expectations", "", "<ul>" + items + "</ul>");
}

std::string changes_section(const SimulationResults& results) {
  if (results.command.baseline.empty()) return {};
  const CallerList changed = results.callers.by_change();
  const auto row = [](const std::string& name, const Tally& tally) {
    return html_row("td",
                    {html_text(name), number_html(tally.requests), number_html(tally.newly_refused),
                     number_html(tally.newly_served), number_html(tally.baseline_cost),
                     number_html(tally.cost), tally.cost_change_text()});
  };
  std::string rows = html_row("th", {"Caller", "Requests", "Newly refused", "Newly served",
                                     "Baseline cost", "Cost", "Change"});
  const std::size_t shown = std::min(changed.size(), kMostReportRows);
  for (std::size_t i = 0; i < shown; ++i) rows += row(changed[i]->label(), changed[i]->tally);
  return html_section(
      "changes", "Against " + html_text(file_name_of(results.command.baseline)),
      fmt::format(
          "Refusals or cost differ for {}{}.", counted(changed.size(), "caller"),
          shown < changed.size() ? fmt::format(", of whom these are the first {}", shown) : ""),
      "<table>" + rows + row("All callers", results.summary.total) + "</table>");
}

std::string time_section(const Timeline& timeline, const absl::TimeZone& zone) {
  const absl::Time start = absl::FromUnixSeconds(timeline.bins().front().start);
  return html_section(
      "time", "By time",
      fmt::format(R"(Units <b class="served">served</b> and <b class="refused">refused</b>, in )"
                  "bars of {} from {} {}.",
                  duration_text(timeline.width()), absl::FormatTime("%Y-%m-%d %H:%M", start, zone),
                  html_text(zone.name())),
      time_plot(timeline, zone));
}

std::string zoom_section(const CallerList& callers, int deepest) {
  return html_section(
      "zoom", "By zoom",
      "The ground that each caller below asked for. A person sees a screenful at any zoom, so "
      R"(their line falls. <b class="flat">A flat line</b> is the same area at zoom after zoom, )"
      "as in a bulk extract.",
      coverage_plot(callers, deepest));
}

std::string callers_section(const CallerList& shown, std::size_t all, const Timeline& whole,
                            int deepest) {
  std::string rows =
      html_row("th", {"Caller", "Requests", "Refused", "Units served", "Demand", "Peak second",
                      "Peak minute", "Over time", fmt::format("Zoom 0 to {}", deepest)});
  for (const CallerRecord* caller : shown) {
    std::string name = html_text(caller->label());
    if (const std::string sweep = caller->sweep_text(); !sweep.empty()) {
      name += fmt::format(R"( <b class="flat">flat {}</b>)", sweep);
    }
    rows += html_row(
        "td", {name, number_html(caller->tally.requests), number_html(caller->tally.refused()),
               number_html(caller->tally.cost), demand_bar(*caller, shown.front()->demand),
               number_html(caller->second.most()), number_html(caller->minute.most()),
               time_strip(*caller, whole), zoom_strip(*caller, deepest)});
  }
  return html_section(
      "callers", "By caller",
      fmt::format("{} of {}: those with the most demand, then any others that are refused or "
                  "flat. Demand and peaks are in units, refused or not.",
                  shown.size(), counted(all, "caller")),
      "<table>" + rows + "</table>");
}

CallerList callers_to_show(const CallerList& by_demand) {
  CallerList shown;
  for (const CallerRecord* caller : by_demand) {
    if (shown.size() == 2 * kMostReportRows) break;
    if (shown.size() < kMostReportRows || caller->tally.refused() > 0 || caller->zooms.sweep()) {
      shown.push_back(caller);
    }
  }
  return shown;
}

}  // namespace

std::string html_report(const SimulationResults& results) {
  const CallerList callers = results.callers.by_demand();
  std::string body = report_heading(results) +
                     report_totals(results.summary.total, callers.size()) +
                     findings_section(results.findings) + changes_section(results);
  if (!callers.empty()) {
    const CallerList shown = callers_to_show(callers);
    int deepest = 18;
    for (const CallerRecord* caller : shown) {
      for (const auto& level : caller->zooms.levels()) deepest = std::max(deepest, level.zoom);
    }
    const Timeline& timeline = results.callers.timeline();
    body += time_section(timeline, results.policy.calendar().zone());
    body += zoom_section(shown, deepest);
    body += callers_section(shown, callers.size(), timeline, deepest);
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tilegate: {}</title>
<style>
{}</style>
<main>
{}</main>
</html>
)",
                     html_text(file_name_of(results.command.policy)), kReportStyle, body);
}

}  // namespace tilegate::cli
