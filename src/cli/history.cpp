#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/csv.hpp"
#include "admin/history.hpp"
#include "admin/live_store.hpp"
#include "admin/refusal_summary.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"
#include "observe/audit_record.hpp"

namespace tilegate::cli {
namespace {

using admin::HistoryColumn;
using admin::HistoryRow;
using admin::RefusalRun;
using HistoryColumns = std::vector<HistoryColumn>;

std::string history_cell(const HistoryRow& row, HistoryColumn column) {
  const bool lacks_day = row.unexplained && column == HistoryColumn::day;
  return lacks_day ? std::string(admin::kUnexplained) : row.cell(column);
}

Json history_json(const HistoryRow& row, const HistoryColumns& by) {
  Json json = {{"consumer", row.consumer}, {"consumer_id", row.consumer_id}};
  for (const HistoryColumn column : by) {
    json[std::string(to_string(column))] = text_or_null(row.cell(column));
  }
  json["requests"] = row.requests;
  json["units"] = row.units;
  json["unexplained"] = row.unexplained;
  return json;
}

std::vector<std::string> history_headings(const HistoryColumns& by) {
  std::vector<std::string> headings = {"consumer"};
  for (const HistoryColumn column : by) headings.emplace_back(to_string(column));
  headings.insert(headings.end(), {"requests", "units"});
  return headings;
}

void print_history_csv(const std::vector<HistoryRow>& rows, const HistoryColumns& by) {
  const std::vector<std::string> headings = history_headings(by);
  print(fmt::format("{}", fmt::join(headings, ",")));
  for (const HistoryRow& row : rows) {
    Json json = history_json(row, by);
    json["day"] = history_cell(row, HistoryColumn::day);
    print(admin::csv_row(json, headings));
  }
}

void print_history_table(const std::vector<HistoryRow>& rows, const HistoryColumns& by) {
  Table table(by.size() + 1);
  table.add(history_headings(by));
  for (const HistoryRow& row : rows) {
    std::vector<std::string> cells = {row.consumer};
    for (const HistoryColumn column : by) cells.push_back(history_cell(row, column));
    cells.insert(cells.end(), {std::to_string(row.requests), std::to_string(row.units)});
    table.add(std::move(cells));
  }
  table.print();
}

Json refusal_run_json(const RefusalRun& run) {
  Json json = run.json();
  for (Json& value : json) {
    if (value.is_string()) value = text_or_null(value);
  }
  return json;
}

std::string refusal_cause_text(const RefusalRun& run) {
  if (run.only_counted) return "not recorded, because of a flood";
  const bool is_limit = run.outcome == "rate_limited" || run.outcome == "quota_exhausted";
  return is_limit ? fmt::format("{} ({}, {})", run.cause, run.scope, run.rule) : run.cause;
}

void print_refusal_table(const admin::RefusalDay& day) {
  const auto clock_time = [&](Micros time) {
    return absl::FormatTime("%H:%M:%S", absl::FromUnixMicros(time), day.zone);
  };
  Table table;
  table.add({"from", "to", "refusals", "outcome", "domain", "key", "limit"});
  for (const RefusalRun& run : day.runs) {
    table.add({clock_time(run.first), clock_time(run.last), std::to_string(run.count),
               run.outcome + (run.enforced ? "" : ", not enforced"), run.domain, run.key,
               refusal_cause_text(run)});
  }
  table.print();
}

}  // namespace

Exit show_history(const UsageCommand& command) {
  const admin::HistoryQuery query = {admin::parse_history_columns(command.by),
                                     period_option(command.period),
                                     day_option(command.from, "--from"),
                                     day_option(command.to, "--to"),
                                     command.consumer,
                                     command.domain};
  const std::shared_ptr<const Policy> policy = open_policy(command.policy);
  const std::shared_ptr<CounterStore> store = required(admin::open_live_store(command.store));
  const admin::HistoryReport report =
      admin::report_history(*policy, *store, query, SystemClock().now());
  if (command.csv) {
    print_history_csv(report.rows, query.by);
  } else if (command.json) {
    for (const HistoryRow& row : report.rows) print_json(history_json(row, query.by));
  } else if (!report.rows.empty()) {
    print_history_table(report.rows, query.by);
  }
  if (report.rows.empty()) tell("nothing that matches is recorded for that time");
  if (report.unexplained_elsewhere != 0) {
    tell(
        fmt::format("the bills that these days are part of also hold {} unexplained units, whose "
                    "day is not known; --period shows them",
                    report.unexplained_elsewhere));
  }
  return Exit::success;
}

Exit show_refusals_of_day(const ReplayCommand& command, absl::CivilDay day) {
  if (command.consumer.empty() || !command.trace.empty() || !command.ip.empty()) {
    throw BadUsage("to sum up a day, give --at with --consumer alone; otherwise --at must be " +
                   std::string(admin::kTimeExpected));
  }
  const admin::RefusalDay summary =
      admin::summarize_refusals({command.audit, command.consumer, day});
  if (summary.unreadable_lines > 0) {
    tell(fmt::format("skipped {} that cannot be read, first at {}",
                     counted(summary.unreadable_lines, "line"),
                     printable(summary.first_unreadable)));
  }
  const std::string when =
      fmt::format("on {}, in the time zone {}", absl::FormatCivilTime(day), summary.zone.name());
  if (summary.runs.empty()) throw Error("no refusal of this consumer is recorded " + when);
  if (command.json) {
    for (const RefusalRun& run : summary.runs) print_json(refusal_run_json(run));
  } else {
    print_refusal_table(summary);
    print(fmt::format("{} {}", counted(summary.count, "refusal"), when));
  }
  return Exit::success;
}

}  // namespace tilegate::cli
