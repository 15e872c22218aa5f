#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "admin/adjust.hpp"
#include "admin/error.hpp"
#include "admin/history.hpp"
#include "admin/text.hpp"
#include "admin/usage_format.hpp"
#include "console/api/details.hpp"
#include "console/operations.hpp"

namespace tilegate::console {
namespace {

std::optional<Month> period_from(const std::string& text) {
  const std::optional<Month> month = admin::parse_month(text);
  if (!month && !text.empty()) throw Problem(400, "`period` must be a month, like 2026-11");
  return month;
}

admin::UsageReport read_usage(Call& call, std::optional<Month> period) {
  admin::UsageQuery query;
  query.period = period;
  query.consumer = call.request.parameter("consumer");
  return admin::report_usage(call.site.snapshot()->policy(), *call.site.store(), query,
                             SystemClock().now());
}

double highest_pace(const admin::UsageRow& row, UnixSeconds now) {
  double highest = 0;
  for (const admin::QuotaUse& use : row.quotas)
    highest = std::max(highest, use.pace(now).value_or(0));
  return highest;
}

admin::AdjustOptions adjustment_from(const Json& body) try {
  static const std::map<std::string, admin::Action> kActions = {{"credit", admin::Action::credit},
                                                                {"debit", admin::Action::debit},
                                                                {"reset", admin::Action::reset}};
  const auto action = kActions.find(body.value("action", ""));
  if (action == kActions.end()) throw Problem(422, "action must be credit, debit or reset");
  if (!body.value("units", Json(0)).is_number_integer()) {
    throw Problem(422, "units must be a whole number");
  }
  std::size_t known = 0;
  for (const char* key : {"action", "units", "domain", "rule", "period", "reason"})
    known += body.count(key);
  if (known < body.size()) {
    throw Problem(422, "the body may have only action, units, domain, rule, period and reason");
  }
  admin::AdjustOptions options;
  options.action = action->second;
  options.units = body.value("units", Units{0});
  options.domain = body.value("domain", "");
  options.rule = body.value("rule", "");
  options.period = period_from(body.value("period", ""));
  options.reason = body.value("reason", "");
  return options;
} catch (const Json::type_error&) {
  throw Problem(422, "action, domain, rule, period and reason must be text");
}

}  // namespace

Reply get_session(Call& call) {
  const admin::PolicyEditor::State state = call.site.editor().state();
  const Policy& policy = *state.snapshot->policy();
  Json domains = Json::array();
  for (const detail::ResolvedDomain& domain : policy.compiled().domains)
    domains.push_back(domain.name);
  return json_reply(
      {{"name", call.user.name},
       {"role", call.user.is_admin ? "admin" : "viewer"},
       {"file", call.site.editor().file()},
       {"policy_version", policy.version()},
       {"policy_error", state.files.ok() ? Json() : Json(std::string(state.files.message()))},
       {"timezone", policy.definition().timezone.value},
       {"domains", std::move(domains)},
       {"sample_tile_price", sample_price(policy, nullptr)}});
}

Reply list_usage(Call& call) {
  Page page(call.request);
  const admin::UsageReport report = read_usage(call, period_from(call.request.parameter("period")));
  struct Ranked {
    double pace;
    const admin::UsageRow* row;
  };
  std::vector<Ranked> ranking;
  ranking.reserve(report.rows.size());
  for (const admin::UsageRow& row : report.rows)
    ranking.push_back({highest_pace(row, report.now), &row});
  std::sort(ranking.begin(), ranking.end(), [](const Ranked& a, const Ranked& b) {
    return std::tie(a.pace, a.row->metered, b.row) > std::tie(b.pace, b.row->metered, a.row);
  });
  for (const Ranked& each : ranking) page.add([&] { return admin::usage_json(*each.row, report); });
  return json_reply(page.json());
}

Reply download_usage(Call& call) {
  const admin::UsageReport report = read_usage(call, period_from(call.request.parameter("period")));
  std::string csv;
  admin::write_usage_csv(report, [&](std::string_view line) { (csv += line) += '\n'; });
  return Reply{200, "text/csv; charset=utf-8", std::move(csv)}.with(
      "Content-Disposition",
      fmt::format("attachment; filename=\"usage-{}.csv\"", admin::month_text(report.month)));
}

Json history_json(Call& call, const std::string& consumer) {
  admin::HistoryQuery query;
  const std::string by = call.request.parameter("by");
  query.by = admin::parse_history_columns(by.empty() ? "day" : by);
  query.period = period_from(call.request.parameter("period"));
  query.consumer = consumer;
  const admin::HistoryReport report = admin::report_history(
      *call.site.snapshot()->policy(), *call.site.store(), query, SystemClock().now());

  std::map<std::vector<std::string>, std::pair<std::int64_t, Units>> totals;
  for (const admin::HistoryRow& row : report.rows) {
    std::vector<std::string> cells;
    cells.reserve(query.by.size());
    for (const admin::HistoryColumn column : query.by) cells.push_back(row.cell(column));
    auto& [requests, units] = totals[cells];
    requests += row.requests;
    units += row.units;
  }
  Json items = Json::array();
  for (const auto& [cells, total] : totals) {
    Json& item = items.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i)
      item[std::string(to_string(query.by[i]))] = cells[i];
    item.update({{"requests", total.first}, {"units", total.second}});
  }
  return {{"items", std::move(items)}};
}

Reply get_history(Call& call) {
  return json_reply(history_json(call, call.request.parameter("consumer")));
}

Reply create_adjustment(Call& call) {
  admin::AdjustOptions options = adjustment_from(call.request.json_object());
  options.consumer = call.names.at("name");
  options.audit = call.site.audit();
  options.by = call.user.name;
  const admin::Adjustment made = admin::adjust(call.site.snapshot()->policy(), *call.site.store(),
                                               options, SystemClock().now());
  Json notices = Json::array();
  if (!made.confirmed) {
    notices.push_back(
        "The store has not confirmed the change. Check the usage before you repeat it.");
  }
  if (!made.recorded.ok()) {
    notices.push_back(
        fmt::format("The change could not be recorded: {}.", std::string(made.recorded.message())));
  }
  return json_reply({{"record", made.record}, {"notices", std::move(notices)}}, 201);
}

}  // namespace tilegate::console
