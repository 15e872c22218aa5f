#include "admin/refusal_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "admin/audit_search.hpp"
#include "admin/error.hpp"
#include "admin/recorded_policy.hpp"
#include "admin/text.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_record.hpp"
#include "observe/record_numbers.hpp"

namespace tilegate::admin {
namespace {

constexpr Micros kLongestPauseInRun = 5 * kMinute;

/// Of the limit that lacked the most. None if the balances do not explain the refusal.
std::optional<std::string> short_limit_text(const Json& record) {
  const std::string outcome = record.at("outcome");
  if (outcome != "quota_exhausted" && outcome != "rate_limited") return std::nullopt;
  const bool is_quota = outcome == "quota_exhausted";
  const Json* shortest = nullptr;
  for (const Json& balance : record.at("balances")) {
    if (balance.at("kind") != (is_quota ? "quota" : "bucket")) continue;
    if (balance.at("scope") != record.at("scope")) continue;
    if (shortest == nullptr || balance.at("remaining") < shortest->at("remaining")) {
      shortest = &balance;
    }
  }
  if (shortest == nullptr) return std::nullopt;
  const Units limit = detail::whole_number(shortest->at("limit"));
  if (!is_quota) return fmt::format("bucket of {}", limit);
  return fmt::format("quota of {} a {}{}", limit, shortest->value("limit_unit", ""),
                     shortest->value("across_domains", false) ? " across domains" : "");
}

RefusalRun run_of_record(const FoundRefusal& found) {
  const Json& record = found.record;
  RefusalRun run;
  run.first = found.time;
  run.last = parse_time(record.value("until", "")).value_or(found.time);
  run.count = detail::refusal_count(record);
  run.outcome = record.at("outcome");
  run.enforced = record.value("enforced", true);
  run.only_counted = found.is_summary();
  if (run.only_counted) return run;
  run.domain = record.value("domain", "");
  run.key = record.value("key", "");
  run.rule = record.value("rule", "");
  run.scope = record.value("scope", "");
  run.cause = short_limit_text(record).value_or(record.value("reason", ""));
  return run;
}

/// The runs of each cause, by their first refusal. Records may come in any order.
class RunJoiner {
 public:
  void add(RefusalRun run) {
    Runs& runs = by_cause_[{run.outcome, run.enforced, run.only_counted, run.domain, run.key,
                            run.rule, run.scope, run.cause}];
    // The runs that it touches end with the last one that starts soon enough after it.
    for (auto next = runs.upper_bound(run.last + kLongestPauseInRun); next != runs.begin();) {
      const RefusalRun& other = (--next)->second;
      if (other.last + kLongestPauseInRun < run.first) break;
      run.first = std::min(run.first, other.first);
      run.last = std::max(run.last, other.last);
      run.count += other.count;
      next = runs.erase(next);
    }
    const Micros first = run.first;
    runs.emplace(first, std::move(run));
  }

  std::vector<RefusalRun> in_order() const {
    std::vector<RefusalRun> all;
    for (const auto& [cause, runs] : by_cause_) {
      for (const auto& [first, run] : runs) all.push_back(run);
    }
    std::sort(all.begin(), all.end(), [](const RefusalRun& a, const RefusalRun& b) {
      return std::tie(a.first, a.outcome, a.domain) < std::tie(b.first, b.outcome, b.domain);
    });
    return all;
  }

 private:
  using Text = std::string;
  using Runs = std::map<Micros, RefusalRun>;
  std::map<std::tuple<Text, bool, bool, Text, Text, Text, Text, Text>, Runs> by_cause_;
};

absl::TimeZone zone_of_trail(const std::string& audit) {
  require_audit_folder(audit);
  const std::string version = detail::AuditFolder::current_version(audit);
  if (version.empty()) return absl::UTCTimeZone();
  return load_recorded_policy(audit, version)->calendar().zone();
}

}  // namespace

Json RefusalRun::json() const {
  return {{"first", detail::audit_time(first)},
          {"last", detail::audit_time(last)},
          {"count", count},
          {"outcome", outcome},
          {"enforced", enforced},
          {"only_counted", only_counted},
          {"domain", domain},
          {"key", key},
          {"rule", rule},
          {"scope", scope},
          {"cause", cause}};
}

RefusalDay summarize_refusals(const RefusalDayQuery& query) {
  if (query.consumer.empty()) throw invalid_option("consumer is needed to sum up a day");
  RefusalDay day;
  day.zone = query.zone ? *query.zone : zone_of_trail(query.audit);
  RunJoiner runs;
  RefusalQuery search;
  search.audit = query.audit;
  search.consumer = query.consumer;
  search.at = absl::ToUnixMicros(absl::FromCivil(query.day, day.zone));
  search.until = absl::ToUnixMicros(absl::FromCivil(query.day + 1, day.zone));
  search.on_refusal = [&](const FoundRefusal& found) { runs.add(run_of_record(found)); };
  const RefusalSearch result = find_refusals(search);
  day.unreadable_lines = result.unreadable_lines;
  day.first_unreadable = result.first_unreadable;
  day.runs = runs.in_order();
  for (const RefusalRun& run : day.runs) day.count += run.count;
  return day;
}

}  // namespace tilegate::admin
