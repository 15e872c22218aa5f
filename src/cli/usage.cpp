#include <fmt/format.h>

#include "admin/live_store.hpp"
#include "admin/usage_format.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"
#include "observe/audit_record.hpp"

namespace tilegate::cli {
namespace {

using admin::QuotaUse;
using admin::UsageReport;
using admin::UsageRow;

std::string usage_bar(Units used, Units limit) {
  constexpr Units kWidth = 20;
  const Units filled = used >= limit ? kWidth : (used * kWidth + limit / 2) / limit;
  const std::string share = limit > 0 ? fmt::format("{:3}%", used * 100 / limit) : "";
  return fmt::format("[{:.<{}}] {}", std::string(static_cast<std::size_t>(filled), '#'), kWidth,
                     share);
}

std::vector<std::string> quota_cells(const std::string& owner, const QuotaUse& use,
                                     UnixSeconds now) {
  const std::optional<double> pace = use.pace(now);
  const std::optional<UnixSeconds> exhausts_at = use.exhausts_at(now);
  const char* const ended = use.used >= use.quota.limit ? "used up" : "";
  return {fmt::format("{}{}{}{}{}", owner, use.rule, use.rule.empty() ? "" : " ",
                      to_string(use.quota.unit),
                      use.quota.scope == QuotaScope::account ? ", all domains" : ""),
          usage_bar(use.used, use.quota.limit),
          std::to_string(use.used),
          std::to_string(use.quota.limit),
          use.overage() > 0 ? std::to_string(use.overage()) : "",
          pace ? fmt::format("{:.2f}", *pace) : "",
          exhausts_at ? detail::utc_text(*exhausts_at) : ended};
}

std::vector<std::string> bucket_cells(const std::string& owner, const admin::BucketUse& use) {
  const Units spent = use.burst - use.tokens;
  return {owner + use.rule + (use.rule.empty() ? "bucket" : " bucket"), usage_bar(spent, use.burst),
          std::to_string(spent), std::to_string(use.burst)};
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
    const auto add_counters = [&](const std::string& owner, const admin::CounterUses& uses) {
      for (const QuotaUse& use : uses.quotas) add(quota_cells(owner, use, report.now));
      for (const admin::BucketUse& use : uses.buckets) add(bucket_cells(owner, use));
    };
    add_counters("", row);
    for (const admin::KeyUse& key : row.keys) add_counters(fmt::format("key {}: ", key.name), key);
  }
  table.print();
}

}  // namespace

Exit run(const UsageCommand& command) {
  if (!(command.by + command.from + command.to).empty()) return show_history(command);
  const std::shared_ptr<const Policy> policy = open_policy(command.policy);
  const std::shared_ptr<CounterStore> store = required(admin::open_live_store(command.store));
  const admin::UsageQuery query = {period_option(command.period), command.consumer, command.domain,
                                   command.tier};
  const Instant now = SystemClock().now();
  const UsageReport report =
      command.historic_limits
          ? admin::report_usage_with_historic_limits(*policy, *store, query, command.audit, now)
          : admin::report_usage(policy, *store, query, now);
  if (report.rows.empty())
    tell("nothing that matches has limits, or was used in " + admin::month_text(report.month));
  if (command.csv) {
    admin::write_usage_csv(report, print);
  } else if (command.json) {
    for (const UsageRow& row : report.rows) print_json(admin::usage_json(row, report));
  } else if (!report.rows.empty()) {
    print_usage_table(report);
  }
  return Exit::success;
}

}  // namespace tilegate::cli
