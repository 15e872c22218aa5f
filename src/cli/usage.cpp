#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "admin/live_store.hpp"
#include "admin/usage.hpp"
#include "cli/commands.hpp"
#include "cli/csv.hpp"
#include "cli/history.hpp"
#include "cli/json.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"
#include "observe/audit_record.hpp"

namespace tilegate::cli {
namespace {

using admin::QuotaUse;
using admin::UsageReport;
using admin::UsageRow;

Json figures_json(const QuotaUse& use, UnixSeconds now) {
  const std::optional<double> pace = use.pace(now);
  const std::optional<UnixSeconds> exhausts_at = use.exhausts_at(now);
  return {{"used", use.used},
          {"limit", use.quota.limit},
          {"limit_unit", to_string(use.quota.unit)},
          {"overage", use.overage()},
          {"pace", pace ? Json(std::round(*pace * 1000) / 1000) : Json()},
          {"exhausted", use.used >= use.quota.limit},
          {"exhausts_at", exhausts_at ? Json(detail::utc_text(*exhausts_at)) : Json()},
          {"resets_at", detail::utc_text(use.period.end)}};
}

Json usage_json(const UsageRow& row, const UsageReport& report) {
  Json json = {{"consumer", row.consumer}, {"consumer_id", row.consumer_id},
               {"domain", row.domain},     {"tier", text_or_null(row.tier)},
               {"listed", row.listed},     {"period", admin::month_text(row.month)},
               {"metered", row.metered},   {"used", row.metered},
               {"limit", nullptr},         {"limit_unit", nullptr},
               {"overage", nullptr},       {"pace", nullptr},
               {"exhausted", false},       {"exhausts_at", nullptr},
               {"resets_at", nullptr},     {"quotas", Json::array()},
               {"buckets", Json::array()}};
  json["period_start"] = detail::utc_text(row.period.start);
  json["period_end"] = detail::utc_text(row.period.end);
  if (const QuotaUse* main = row.main_quota()) json.update(figures_json(*main, report.now));
  for (const QuotaUse& use : row.quotas) {
    Json quota = {{"rule", text_or_null(use.rule)},
                  {"scope", use.quota.scope == QuotaScope::account ? "account" : "domain"}};
    quota.update(figures_json(use, report.now));
    json["quotas"].push_back(std::move(quota));
  }
  for (const admin::BucketUse& use : row.buckets) {
    json["buckets"].push_back(
        {{"rule", text_or_null(use.rule)}, {"burst", use.burst}, {"tokens", use.tokens}});
  }
  return json;
}

void print_csv(const UsageReport& report) {
  constexpr std::array<const char*, 18> kColumns = {"consumer",
                                                    "consumer_id",
                                                    "domain",
                                                    "tier",
                                                    "period",
                                                    "metered",
                                                    "used",
                                                    "limit",
                                                    "limit_unit",
                                                    "overage",
                                                    "pace",
                                                    "exhausts_at",
                                                    "account_used",
                                                    "account_limit",
                                                    "account_overage",
                                                    "account_overage_once",
                                                    "period_start",
                                                    "period_end"};
  print(fmt::format("{}", fmt::join(kColumns, ",")));
  const std::string* counted_for = nullptr;  // A consumer's rows follow each other.
  for (const UsageRow& row : report.rows) {
    Json json = usage_json(row, report);
    if (const QuotaUse* account = row.account_quota()) {
      json["account_used"] = account->used;
      json["account_limit"] = account->quota.limit;
      json["account_overage"] = account->overage();
      const bool is_first = counted_for == nullptr || *counted_for != row.consumer_id;
      json["account_overage_once"] = is_first ? account->overage() : 0;
      counted_for = &row.consumer_id;
    }
    print_csv_row(json, kColumns);
  }
}

std::string usage_bar(Units used, Units limit) {
  constexpr Units kWidth = 20;
  const Units filled = used >= limit ? kWidth : (used * kWidth + limit / 2) / limit;
  const std::string share = limit > 0 ? fmt::format("{:3}%", used * 100 / limit) : "";
  return fmt::format("[{:.<{}}] {}", std::string(static_cast<std::size_t>(filled), '#'), kWidth,
                     share);
}

std::vector<std::string> quota_cells(const QuotaUse& use, UnixSeconds now) {
  const std::optional<double> pace = use.pace(now);
  const std::optional<UnixSeconds> exhausts_at = use.exhausts_at(now);
  const char* const ended = use.used >= use.quota.limit ? "used up" : "";
  return {fmt::format("{}{}{}{}", use.rule, use.rule.empty() ? "" : " ", to_string(use.quota.unit),
                      use.quota.scope == QuotaScope::account ? ", all domains" : ""),
          usage_bar(use.used, use.quota.limit),
          std::to_string(use.used),
          std::to_string(use.quota.limit),
          use.overage() > 0 ? std::to_string(use.overage()) : "",
          pace ? fmt::format("{:.2f}", *pace) : "",
          exhausts_at ? detail::utc_text(*exhausts_at) : ended};
}

void print_usage_table(const UsageReport& report) {
  Table table(4);
  table.add({"consumer", "domain", "counter", "", "used", "limit", "overage", "pace", "runs out"});
  for (const UsageRow& row : report.rows) {
    const auto add = [&](std::vector<std::string> cells) {
      cells.insert(cells.begin(), {row.consumer, row.domain});
      table.add(std::move(cells));
    };
    const QuotaUse* main = row.main_quota();
    if (main == nullptr || main->quota.unit != PeriodUnit::month || main->used != row.metered) {
      add({"bill of " + admin::month_text(row.month), "", std::to_string(row.metered)});
    }
    for (const QuotaUse& use : row.quotas) add(quota_cells(use, report.now));
    for (const admin::BucketUse& use : row.buckets) {
      const Units spent = use.burst - use.tokens;
      add({use.rule + (use.rule.empty() ? "bucket" : " bucket"), usage_bar(spent, use.burst),
           std::to_string(spent), std::to_string(use.burst)});
    }
  }
  table.print();
}

}  // namespace

Exit run(const UsageCommand& command) {
  if (!command.by.empty()) return show_history(command);
  const std::shared_ptr<const Policy> policy = open_policy(command.policy);
  const std::shared_ptr<CounterStore> store = required(admin::open_live_store(command.store));
  const admin::UsageQuery query = {period_option(command.period), command.consumer, command.domain,
                                   command.tier};
  const Instant now = SystemClock().now();
  const UsageReport report =
      required(command.historic_limits ? admin::report_usage_with_historic_limits(
                                             *policy, *store, query, command.audit, now)
                                       : admin::report_usage(policy, *store, query, now));
  if (report.rows.empty())
    tell("nothing that matches has limits, or was used in " + admin::month_text(report.month));
  if (command.csv) {
    print_csv(report);
  } else if (command.json) {
    for (const UsageRow& row : report.rows) print_json(usage_json(row, report));
  } else if (!report.rows.empty()) {
    print_usage_table(report);
  }
  return Exit::success;
}

}  // namespace tilegate::cli
