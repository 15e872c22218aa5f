#include "cli/simulate/report.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/report_style.hpp"
#include "cli/simulate/plots.hpp"

namespace tilegate::cli {
namespace {

using CallerList = std::vector<const CallerRecord*>;

constexpr std::size_t kMostReportRows = 40;
constexpr std::string_view kOutcomeLegend =
    R"(<b class="served">served at once</b>, <b class="waited">served after a wait</b>, or refused )"
    R"(by <b class="rate_limited">a rate limit</b>, <b class="quota_exhausted">a quota</b>, )"
    R"(<b class="overloaded">a full pool</b> or <b class="other">another rule</b>)";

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
    if (total.outcomes[i] > 0)
      figures += figure(absl::StrReplaceAll(detail::to_absl(kOutcomeNames[i]), {{"_", " "}}),
                        total.outcomes[i]);
  }
  if (total.waited > 0) figures += figure("waited", total.waited);
  if (total.unenforced > 0) figures += figure("unenforced", total.unenforced);
  return "<dl>" + figures + "</dl>\n";
}

/// With what stands in backquotes as code.
std::string sentence_html(const std::string& text) {
  std::string html;
  bool is_code = false;
  for (const absl::string_view piece : absl::StrSplit(text, '`')) {
    const std::string escaped = html_text(detail::from_absl(piece));
    html += is_code ? "<code>" + escaped + "</code>" : escaped;
    is_code = !is_code;
  }
  return html;
}

std::string advice_section(const SimulationResults& results) {
  std::vector<std::string> lines = advice_lines(results.advice, results.serve_percent);
  const Tally& total = results.summary.total;
  if (total.outcomes[static_cast<std::size_t>(Outcome::rate_limited)] > 0 &&
      !results.policy.compiled().has_waits) {
    lines.emplace_back(
        "Map clients do not retry. With `max_wait: 20s`, they would be delayed instead of "
        "refused.");
  }
  for (const auto& [name, pool] : results.summary.pools) {
    if (pool.overloaded == 0) continue;
    lines.push_back(
        fmt::format("The pool {} refuses {}. Give the renderer more workers and raise `slots`, or "
                    "raise the pool's `max_wait` and `max_queue`.",
                    name, counted(pool.overloaded, "request")));
  }
  std::string items;
  for (const std::string& line : lines) items += "<li>" + sentence_html(line) + "</li>";
  return html_section(
      "advice", "What to change",
      fmt::format("So that {:g}% of each tier's callers are never refused by their own limits. "
                  "Choose another share with <code>--serve-percent</code>.",
                  results.serve_percent),
      "<ul>" + items + "</ul>");
}

std::string limits_section(const SimulationResults& results) {
  const auto& limits = results.callers.limits();
  if (limits.empty()) return {};
  std::vector<const std::remove_reference_t<decltype(limits)>::value_type*> sorted;
  sorted.reserve(limits.size());
  for (const auto& entry : limits) sorted.push_back(&entry);
  std::sort(sorted.begin(), sorted.end(), [](const auto* a, const auto* b) {
    return std::pair(b->second.requests.total(), a->first) <
           std::pair(a->second.requests.total(), b->first);
  });
  sorted.resize(std::min(sorted.size(), kMostReportRows));
  const auto when = [&](Micros time) {
    return absl::FormatTime("%d %b %H:%M:%S", absl::FromUnixMicros(time),
                            results.policy.calendar().zone());
  };
  std::string rows =
      html_row("th", {"Tier", "Limit", "Callers", "Waited", "Refused", "First", "Last"});
  for (const auto* entry : sorted) {
    const analysis::LimitRecord& limit = entry->second;
    rows += html_row("td",
                     {html_text(entry->first.first), html_text(entry->first.second),
                      number_html(limit.callers.size()),
                      number_html(limit.requests[analysis::OutcomeGroup::waited]),
                      number_html(limit.requests.refused()), when(limit.first), when(limit.last)});
  }
  return html_section(
      "limits", "By tier and limit",
      "The limits that delayed or refused requests, whether they are enforced yet or not.",
      "<table>" + rows + "</table>");
}

std::string pools_section(const Summary& summary) {
  if (summary.pools.empty()) return {};
  std::string rows =
      html_row("th", {"Pool", "Slots", "Busy", "Requests", "Waited", "Longest wait", "Refused"});
  for (const auto& [name, pool] : summary.pools)
    rows += html_row("td", pool_cells(html_text(name), pool));
  return html_section("pools", "By pool", "", "<table>" + rows + "</table>");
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
      fmt::format("Units that were {}. Each bar is {}, from {} {}.", kOutcomeLegend,
                  duration_text(timeline.width()), absl::FormatTime("%Y-%m-%d %H:%M", start, zone),
                  html_text(zone.name())),
      time_plot(timeline, zone));
}

std::string zoom_section(const std::map<int, ByOutcome>& zooms, int deepest) {
  return html_section("zoom", "By zoom", fmt::format("Requests that were {}.", kOutcomeLegend),
                      zoom_plot(zooms, deepest));
}

std::string coverage_section(const CallerList& callers, int deepest) {
  return html_section(
      "coverage", "Bulk downloads",
      "The ground that each caller below asked for. A person sees a screenful at any zoom, so "
      R"(their line falls. <b class="flat">A flat line</b> is the same area at zoom after zoom, )"
      "as in a bulk extract.",
      coverage_plot(callers, deepest));
}

std::string callers_section(const CallerList& shown, std::size_t all, const Timeline& whole,
                            int deepest) {
  std::string rows = html_row(
      "th", {"Caller", "Tier", "Requests", "Waited", "Refused", "Units served", "Demand",
             "Peak second", "Peak minute", "Over time", fmt::format("Zoom 0 to {}", deepest)});
  for (const CallerRecord* caller : shown) {
    std::string name = html_text(caller->label());
    if (const std::string sweep = caller->sweep_text(); !sweep.empty()) {
      name += fmt::format(R"( <b class="flat">flat {}</b>)", sweep);
    }
    rows +=
        html_row("td", {name, html_text(caller->tier), number_html(caller->tally.requests),
                        number_html(caller->tally.waited), number_html(caller->tally.refused()),
                        number_html(caller->tally.cost), demand_bar(*caller, shown.front()->demand),
                        number_html(caller->second.most()), number_html(caller->minute.most()),
                        time_strip(*caller, whole), zoom_strip(*caller, deepest)});
  }
  return html_section(
      "callers", "By caller",
      fmt::format(
          "{} of {}: those with the most demand, then any others that wait, are refused or are "
          "flat. Demand and peaks are in units, refused or not.",
          shown.size(), counted(all, "caller")),
      "<table>" + rows + "</table>");
}

CallerList callers_to_show(const CallerList& by_demand) {
  CallerList shown;
  for (const CallerRecord* caller : by_demand) {
    if (shown.size() == 2 * kMostReportRows) break;
    if (shown.size() < kMostReportRows || caller->tally.refused() + caller->tally.waited > 0 ||
        caller->zooms.sweep()) {
      shown.push_back(caller);
    }
  }
  return shown;
}

}  // namespace

std::string html_report(const SimulationResults& results) {
  const CallerList callers = results.callers.by_demand();
  std::string body =
      report_heading(results) + report_totals(results.summary.total, callers.size()) +
      advice_section(results) + findings_section(results.findings) + changes_section(results) +
      limits_section(results) + pools_section(results.summary);
  if (!callers.empty()) {
    const CallerList shown = callers_to_show(callers);
    int deepest = 18;
    for (const auto& entry : results.callers.zooms()) deepest = std::max(deepest, entry.first);
    const Timeline& timeline = results.callers.timeline();
    body += time_section(timeline, results.policy.calendar().zone());
    body += zoom_section(results.callers.zooms(), deepest) + coverage_section(shown, deepest);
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
