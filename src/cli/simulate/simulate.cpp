#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <utility>

#include "analysis/simulate/loads.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/reported_traffic.hpp"
#include "cli/simulate/expectation.hpp"
#include "cli/simulate/load_option.hpp"
#include "cli/simulate/report.hpp"
#include "cli/simulate/tables.hpp"
#include "cli/table.hpp"

namespace tilegate::cli {
namespace {

Json decision_json(const http::Admission& admission) {
  const Decision& decision = admission.decision();
  Json headers = Json::object();
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    Json& header = headers[std::string(name)];
    header = header.is_null() ? std::string(value)
                              : fmt::format("{}, {}", header.get<std::string>(), value);
  });
  Json line = {{"outcome", to_string(decision.outcome())},
               {"status", decision.allowed() ? 200 : admission.status()},
               {"cost", decision.price().quota}};
  if (!decision.consumer().empty()) line["consumer"] = decision.consumer();
  if (!decision.domain().empty()) line["domain"] = decision.domain();
  if (decision.unenforced()) line["unenforced"] = to_string(*decision.unenforced());
  if (decision.waited() > 0) line["wait_ms"] = millis_rounded_up(decision.waited());
  line["headers"] = std::move(headers);
  line["body"] = admission.body();
  return line;
}

void print_decision(const analysis::Simulation::Step& step) {
  const analysis::RecordedRequest& request = step.recorded;
  Json line = decision_json(*step.served.admission);
  if (step.baseline.admission) {
    const Decision& baseline = step.baseline.admission->decision();
    line["baseline"] = {{"outcome", to_string(baseline.outcome())},
                        {"cost", baseline.price().quota}};
  }
  if (request.logged) line["logged_status"] = request.logged->status;
  // Only a made-up target is sure to hold no key.
  if (!request.load.empty()) {
    line.update({{"load", request.load},
                 {"at", static_cast<double>(request.at) / kSecond},
                 {"ip", request.peer->to_string()},
                 {"target", request.target}});
  }
  print_json(line);
}

void print_warnings(const Summary& summary) {
  if (summary.out_of_order > 0) {
    tell(fmt::format(
        "tilegate: warning: time goes back by over a minute on {}; sort the trace by time, or "
        "name each log by itself",
        counted(summary.out_of_order, "line")));
  }
  if (summary.unknown_callers > 0) {
    tell(fmt::format(
        "tilegate: warning: the policy does not know the callers of {} that the log shows as "
        "served; list their names or keys, or give it `default_tier` or `anonymous`",
        counted(summary.unknown_callers, "request")));
  }
  if (summary.missing_bodies > 0) {
    tell(fmt::format(
        "tilegate: warning: a log has no bodies, so the price of {} is not the real one",
        counted(summary.missing_bodies, "POST request")));
  }
}

Json results_json(const SimulationResults& results) {
  const bool with_baseline = !results.command.baseline.empty();
  Json result = summary_json(results.summary, with_baseline);
  result["skipped_lines"] = results.skipped_lines;
  if (const analysis::LogAgreement& log = results.summary.agreement; log.requests() > 0) {
    result["log"] = {{"same", log.same},
                     {"newly_refused", log.newly_refused},
                     {"newly_served", log.newly_served}};
  }
  const auto list = [&](const std::vector<const CallerRecord*>& callers, bool with_demand) {
    Json rows = Json::array();
    for (const auto* each : callers) rows.push_back(caller_json(*each, with_baseline, with_demand));
    return rows;
  };
  if (results.command.callers) result["callers"] = list(results.callers.by_demand(), true);
  if (with_baseline) result["changes"] = list(results.callers.by_change(), false);
  if (results.serve_percent > 0) result["advice"] = advice_json(results.advice);
  for (const Finding& finding : results.findings) result["expectations"].push_back(finding.json());
  return result;
}

void print_tables(const SimulationResults& results) {
  print_summary(results.summary);
  if (results.command.callers) {
    print("");
    print_callers(results.callers.by_demand());
  }
  if (!results.command.baseline.empty()) {
    print("");
    print_changes(results.callers.by_change(), results.summary.total);
  }
  if (results.command.serve_percent > 0) {
    print("");
    for (const std::string& line : advice_lines(results.advice, results.serve_percent))
      print(printable(line));
  }
  if (results.findings.empty()) return;
  Table table;
  for (const Finding& finding : results.findings) {
    table.add({finding.met ? "ok" : "FAILED", finding.expectation, finding.found_text()});
  }
  print("");
  table.print();
}

void write_html(const SimulationResults& results, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << html_report(results);
  file.close();
  if (!file) throw Error(fmt::format("cannot write '{}': {}", path, last_error()));
}

void check_usage(const SimulateCommand& command) {
  if (command.files.empty() && command.loads.empty()) {
    throw BadUsage("simulate needs a log, a trace or --load");
  }
  std::vector<std::string> inputs = command.files;
  inputs.insert(inputs.end(), {command.policy, command.baseline});
  refuse_two_standard_inputs(inputs);
  // `--html access.log*` must not overwrite the first of the logs.
  const std::filesystem::path extension = std::filesystem::path(command.html).extension();
  if (!command.html.empty() && !detail::is_named(extension.native(), {".html", ".htm"})) {
    throw BadUsage("--html needs a file whose name ends in .html");
  }
}

}  // namespace

Exit run(const SimulateCommand& command) {
  check_usage(command);
  const std::optional<Micros> given_start = time_option(command.start, "--start");
  std::vector<analysis::LoadSpec> loads(command.loads.size());
  std::transform(command.loads.begin(), command.loads.end(), loads.begin(), parse_load_spec);
  analysis::Sandbox sandbox = open_sandbox(command.policy);
  std::optional<analysis::Sandbox> baseline;
  if (!command.baseline.empty()) baseline.emplace(open_sandbox(command.baseline));
  std::vector<Expectation> expectations;
  expectations.reserve(command.expectations.size());
  for (const auto& text : command.expectations)
    expectations.emplace_back(text, baseline.has_value());

  ReportedTraffic traffic(command.files,
                          {command.log_format, true, sandbox.policy().calendar().zone()},
                          command.decisions);
  const Micros start = given_start.value_or(traffic.first_time().value_or(analysis::kDefaultStart));
  add_loads(traffic, loads, sandbox.policy().definition(),
            {start, start + std::llround(command.duration * kSecond), command.seed});

  const bool with_html = !command.html.empty();
  constexpr double kReportedPercent = 95;
  const double percent =
      command.serve_percent == 0 && with_html ? kReportedPercent : command.serve_percent;
  const bool needs_callers = baseline || percent > 0 || command.callers || !expectations.empty();
  analysis::Callers callers(sandbox, {command.callers || with_html, with_html, percent > 0});
  analysis::Simulation simulation(
      sandbox, {baseline ? &*baseline : nullptr, needs_callers ? &callers : nullptr,
                command.unit_ms / 1000, command.decisions ? print_decision : nullptr});
  traffic.each([&](const analysis::RecordedRequest& request) { simulation.add(request); });

  SimulationResults results = {
      command, sandbox.policy(),       simulation.finish(), callers, {}, traffic.skipped_lines(),
      percent, callers.advice(percent)};
  const std::vector<const CallerRecord*> by_demand = callers.by_demand();
  for (const Expectation& each : expectations) results.findings.push_back(each.check(by_demand));
  print_warnings(results.summary);
  if (!command.decisions) command.json ? print_json(results_json(results)) : print_tables(results);
  if (with_html) write_html(results, command.html);

  bool passed = traffic.is_valid();
  for (const Finding& finding : results.findings) {
    if (finding.met) continue;
    passed = false;
    tell(printable(
        fmt::format("tilegate: expected {}, but {}", finding.expectation, finding.found_text())));
  }
  return passed ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
