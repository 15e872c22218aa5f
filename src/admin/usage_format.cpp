#include "admin/usage_format.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "admin/csv.hpp"
#include "admin/text.hpp"
#include "observe/audit_record.hpp"

namespace tilegate::admin {
namespace {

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

void put_counters(const CounterUses& uses, UnixSeconds now, Json& json) {
  json["quotas"] = Json::array();
  json["buckets"] = Json::array();
  for (const QuotaUse& use : uses.quotas) {
    Json quota = {{"rule", text_or_null(use.rule)},
                  {"scope", use.quota.scope == QuotaScope::account ? "account" : "domain"}};
    quota.update(figures_json(use, now));
    json["quotas"].push_back(std::move(quota));
  }
  for (const BucketUse& use : uses.buckets) {
    json["buckets"].push_back(
        {{"rule", text_or_null(use.rule)}, {"burst", use.burst}, {"tokens", use.tokens}});
  }
}

}  // namespace

Json usage_json(const UsageRow& row, const UsageReport& report) {
  Json json = {{"consumer", row.consumer}, {"consumer_id", row.consumer_id},
               {"domain", row.domain},     {"tier", text_or_null(row.tier)},
               {"listed", row.listed},     {"period", month_text(row.month)},
               {"metered", row.metered},   {"used", row.metered},
               {"limit", nullptr},         {"limit_unit", nullptr},
               {"overage", nullptr},       {"pace", nullptr},
               {"exhausted", false},       {"exhausts_at", nullptr},
               {"resets_at", nullptr}};
  put_counters(row, report.now, json);
  json["period_start"] = detail::utc_text(row.period.start);
  json["period_end"] = detail::utc_text(row.period.end);
  if (const QuotaUse* main = row.main_quota()) json.update(figures_json(*main, report.now));
  for (const KeyUse& key : row.keys) {
    put_counters(key, report.now, json["keys"].emplace_back(Json{{"name", key.name}}));
  }
  return json;
}

void write_usage_csv(const UsageReport& report,
                     absl::FunctionRef<void(std::string_view)> write_line) {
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
  write_line(fmt::format("{}", fmt::join(kColumns, ",")));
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
    write_line(csv_row(json, kColumns));
  }
}

}  // namespace tilegate::admin
