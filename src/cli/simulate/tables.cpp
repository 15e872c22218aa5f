#include "cli/simulate/tables.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/table.hpp"

namespace tilegate::cli {
namespace {

constexpr std::size_t kMostCallersPrinted = 30;

template <typename Cells>
void add_first_callers(Table& table, const std::vector<const CallerRecord*>& callers, Cells cells) {
  for (std::size_t i = 0; i < std::min(callers.size(), kMostCallersPrinted); ++i) {
    table.add(cells(*callers[i]));
  }
  if (callers.size() > kMostCallersPrinted) {
    table.add({fmt::format("({} more in --json)", callers.size() - kMostCallersPrinted)});
  }
}

void print_pool_summaries(const std::map<std::string, analysis::PoolSummary>& pools) {
  if (pools.empty()) return;
  Table table(1);
  table.add({"POOL", "SLOTS", "BUSY", "REQUESTS", "WAITED", "LONGEST_WAIT", "OVERLOADED"});
  for (const auto& [name, pool] : pools) table.add(pool_cells(name, pool));
  print("");
  table.print();
}

Json tally_json(const Tally& tally, bool with_baseline) {
  Json counts;
  for (std::size_t i = 0; i < tally.outcomes.size(); ++i) {
    counts[std::string(kOutcomeNames[i])] = tally.outcomes[i];
  }
  Json json = {{"requests", tally.requests},
               {"outcomes", counts},
               {"unenforced", tally.unenforced},
               {"waited", tally.waited},
               {"longest_wait_ms", millis_rounded_up(tally.longest_wait)},
               {"cost", tally.cost}};
  if (with_baseline) {
    json["newly_refused"] = tally.newly_refused;
    json["newly_served"] = tally.newly_served;
    json["baseline_cost"] = tally.baseline_cost;
  }
  return json;
}

}  // namespace

Json summary_json(const Summary& summary, bool with_baseline) {
  Json json = tally_json(summary.total, with_baseline);
  json["consumers"] = Json::array();
  for (const auto& [names, tally] : summary.rows) {
    const auto& [consumer, load, domain] = names;
    Json row = {{"consumer", text_or_null(consumer)}, {"domain", text_or_null(domain)}};
    if (!load.empty()) row["load"] = load;
    row.update(tally_json(tally, with_baseline));
    json["consumers"].push_back(std::move(row));
  }
  for (const auto& [name, pool] : summary.pools) {
    json["pools"][name] = {
        {"slots", pool.slots},           {"requests", pool.requests},
        {"waited", pool.waited},         {"longest_wait_ms", millis_rounded_up(pool.longest_wait)},
        {"overloaded", pool.overloaded}, {"utilization", pool.busy()}};
  }
  return json;
}

void print_summary(const Summary& summary) {
  const Tally& total = summary.total;
  std::vector<std::size_t> shown_outcomes;
  std::vector<std::string> heading = {"CONSUMER", "DOMAIN", "REQUESTS"};
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (static_cast<Outcome>(i) != Outcome::allowed && total.outcomes[i] == 0) continue;
    shown_outcomes.push_back(i);
    heading.push_back(absl::AsciiStrToUpper(std::string(kOutcomeNames[i])));
  }
  if (total.unenforced > 0) heading.emplace_back("UNENFORCED");
  if (total.waited > 0) heading.insert(heading.end(), {"WAITED", "LONGEST_WAIT"});
  heading.emplace_back("COST");

  Table table(2);
  table.add(std::move(heading));
  const auto add = [&](const std::string& consumer, const std::string& domain, const Tally& tally) {
    std::vector row = {consumer, domain, std::to_string(tally.requests)};
    for (const std::size_t i : shown_outcomes) row.push_back(std::to_string(tally.outcomes[i]));
    if (total.unenforced > 0) row.push_back(std::to_string(tally.unenforced));
    if (total.waited > 0)
      row.insert(row.end(), {std::to_string(tally.waited), wait_text(tally.longest_wait)});
    row.push_back(std::to_string(tally.cost));
    table.add(std::move(row));
  };
  for (const auto& [names, tally] : summary.rows) {
    const auto& [consumer, load, domain] = names;
    std::string name = consumer;
    if (!load.empty()) name += fmt::format("{}({})", name.empty() ? "" : " ", load);
    add(name.empty() ? "(anonymous)" : name, domain.empty() ? "(none)" : domain, tally);
  }
  add("total", "", total);
  table.print();
  print_pool_summaries(summary.pools);
  if (summary.agreement.requests() > 0) print('\n' + agreement_text(summary.agreement));
}

std::string agreement_text(const analysis::LogAgreement& agreement) {
  return fmt::format("Against the log: {} the same, {} newly refused, {} newly served.",
                     agreement.same, agreement.newly_refused, agreement.newly_served);
}

std::string wait_text(Micros wait) {
  if (wait < kSecond) return fmt::format("{} ms", millis_rounded_up(wait));
  return fmt::format("{:.1f} s", static_cast<double>(wait) / kSecond);
}

std::vector<std::string> pool_cells(const std::string& name, const analysis::PoolSummary& pool) {
  return {name,
          std::to_string(pool.slots),
          fmt::format("{:.0f}%", 100 * pool.busy()),
          std::to_string(pool.requests),
          std::to_string(pool.waited),
          wait_text(pool.longest_wait),
          std::to_string(pool.overloaded)};
}

Json advice_json(const std::vector<analysis::Advice>& advice) {
  Json list = Json::array();
  for (const analysis::Advice& each : advice) {
    Json row = {{"tier", each.owner},       {"rule", text_or_null(each.rule)},
                {"callers", each.callers},  {"refused", each.refused},
                {"buckets", Json::array()}, {"quotas", Json::array()}};
    for (const auto& [rate, burst] : each.buckets)
      row["buckets"].push_back({{"rate", rate}, {"burst", burst}});
    for (const Quota& quota : each.quotas) {
      row["quotas"].push_back({{"limit", quota.limit}, {"limit_unit", to_string(quota.unit)}});
    }
    list.push_back(std::move(row));
  }
  return list;
}

std::vector<std::string> advice_lines(const std::vector<analysis::Advice>& advice, double percent) {
  if (advice.empty()) return {"No caller is refused by its own bucket or quotas."};
  std::vector<std::string> lines;
  for (const analysis::Advice& each : advice) {
    if (lines.size() == kMostCallersPrinted) break;
    const std::string changes = each.text();
    lines.push_back(fmt::format(
        "{}{} refuses {} of its {}. {}", each.owner,
        each.rule.empty() ? "" : " (" + each.rule + ")", each.refused,
        counted(each.callers, "caller"),
        changes.empty()
            ? fmt::format("At least {:g}% are never refused, so nothing has to change.", percent)
            : fmt::format("So that {} ({:g}% or more) are never refused, {}.", each.spared, percent,
                          changes)));
  }
  return lines;
}

Json caller_json(const CallerRecord& caller, bool with_baseline, bool with_demand) {
  Json row = {{"caller", caller.name}, {"anonymous", !caller.is_consumer}};
  if (!caller.load.empty()) row["load"] = caller.load;
  row.update(tally_json(caller.tally, with_baseline));
  if (!with_demand) return row;
  row["demand"] = caller.demand;
  row["peak"] = {{"second", caller.second.most()},
                 {"minute", caller.minute.most()},
                 {"day", caller.day.most()}};
  row["zooms"] = Json::object();
  for (const analysis::ZoomProfile::Level& level : caller.zooms.levels()) {
    row["zooms"][std::to_string(level.zoom)] = level.requests;
  }
  if (const auto sweep = caller.zooms.sweep()) row["flat_zooms"] = {sweep->from, sweep->to};
  return row;
}

void print_callers(const std::vector<const CallerRecord*>& callers) {
  Table table(1);
  table.add({"CALLER", "REQUESTS", "REFUSED", "COST", "PEAK_SECOND", "PEAK_MINUTE", "PEAK_DAY",
             "FLAT_ZOOMS"});
  add_first_callers(table, callers, [](const CallerRecord& caller) {
    return std::vector{caller.label(),
                       std::to_string(caller.tally.requests),
                       std::to_string(caller.tally.refused()),
                       std::to_string(caller.tally.cost),
                       std::to_string(caller.second.most()),
                       std::to_string(caller.minute.most()),
                       std::to_string(caller.day.most()),
                       caller.sweep_text()};
  });
  table.print();
}

void print_changes(const std::vector<const CallerRecord*>& callers, const Tally& total) {
  if (callers.empty()) return print("No caller's refusals or cost differ from the baseline.");
  const auto cells = [](const std::string& name, const Tally& tally) {
    return std::vector{name,
                       std::to_string(tally.requests),
                       std::to_string(tally.newly_refused),
                       std::to_string(tally.newly_served),
                       std::to_string(tally.baseline_cost),
                       std::to_string(tally.cost),
                       tally.cost_change_text()};
  };
  Table table(1);
  table.add(
      {"CALLER", "REQUESTS", "NEWLY_REFUSED", "NEWLY_SERVED", "BASELINE_COST", "COST", "CHANGE"});
  add_first_callers(table, callers, [&](const CallerRecord& caller) {
    return cells(caller.label(), caller.tally);
  });
  table.add(cells("total", total));
  table.print();
}

}  // namespace tilegate::cli
