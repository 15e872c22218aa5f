#include "admin/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "admin/error.hpp"
#include "admin/live_store.hpp"
#include "admin/lookup.hpp"
#include "admin/text.hpp"
#include "observe/consumer_counters.hpp"

namespace tilegate::admin {
namespace {

const Quota* monthly_quota(const Counters& counters, QuotaScope scope) {
  for (const Quota& quota : counters.allowance.quotas) {
    if (quota.unit == PeriodUnit::month && quota.scope == scope) return &quota;
  }
  return nullptr;
}

/// The counters of each rule and time range that can add to a domain's meter, unlimited or not.
std::vector<const Counters*> sources_of_meter(const Policy& policy, const detail::Plan& plan,
                                              std::string_view domain) {
  std::vector<const Counters*> sources;
  const auto add = [&](const detail::Grant& grant) {
    if (!grant.disallowed) sources.push_back(&grant.counters);
  };
  bool holds_everyone = false;
  for (const detail::Schedule& schedule : plan.schedules()) {
    const Rule& rule = schedule.rule();
    if (!detail::holds_domain(rule, domain)) continue;
    add(schedule.all_day());
    for (const detail::Grant& grant : schedule.timed()) add(grant);
    if (rule.networks.empty()) return sources;
    holds_everyone = holds_everyone || detail::holds_all_v4(rule);
  }
  if (!holds_everyone) add(policy.compiled().unmatched);
  return sources;
}

class UsageReader {
 public:
  UsageReader(const UsageQuery& query, const Policy& policy)
      : query_(query),
        policy_(policy),
        accounts_(detail::accounts_by_id(policy)),
        unlisted_(unlisted_plan(policy, query.tier)) {
    const detail::Account* wanted = find_account(policy, query.consumer);
    wanted_id_ = wanted != nullptr ? wanted->id : query.consumer;
  }

  void add_meters(const std::vector<Usage>& meters) {
    for (const Usage& meter : meters) {
      meters_[meter.consumer].push_back(meter);
      metered_domains_.insert(meter.domain);
      if (Entry* entry = add(meter.consumer, meter.domain)) entry->row.metered += meter.used;
    }
  }

  /// Without this, a mistyped name would look like a month without use.
  void require_known_names(Month month) const {
    const auto unknown = [&](std::string_view kind, const std::string& name) {
      return Error(absl::NotFoundError(
          fmt::format("the policy has no {} '{}', and the store no bill of it for {}", kind, name,
                      month_text(month))));
    };
    if (!wanted_id_.empty() && !accounts_.contains(wanted_id_) && meters_.count(wanted_id_) == 0) {
      throw unknown("consumer", query_.consumer);
    }
    if (!query_.domain.empty() && !policy_.compiled().domains_by_name.contains(query_.domain) &&
        metered_domains_.count(query_.domain) == 0) {
      throw unknown("domain", query_.domain);
    }
  }

  /// Those who have limits are listed even if they have used nothing.
  void add_idle() {
    for (const detail::ResolvedDomain& domain : policy_.compiled().domains) {
      for (const detail::Account& account : policy_.compiled().accounts) {
        if (account.active && !detail::counters_in(account.plan, domain.name).empty()) {
          add(account.id, domain.name);
        }
      }
    }
  }

  /// A meter cannot be split by rule or time range, so it gets a limit only if a single one
  /// applies.
  void compare_meters_with_limits(Period month) {
    for (auto& [key, entry] : entries_) {
      if (entry.rules.size() != 1) continue;
      if (sources_of_meter(policy_, *entry.plan, entry.row.domain).size() != 1) continue;
      const Counters& counters = *entry.rules.front();
      if (const Quota* quota = monthly_quota(counters, QuotaScope::domain)) {
        entry.row.quotas.push_back({"", *quota, entry.row.metered, month});
      }
      const Quota* quota = monthly_quota(counters, QuotaScope::account);
      if (quota == nullptr) continue;
      if (const std::optional<Units> used = across_domains(entry, counters)) {
        entry.row.quotas.push_back({"", *quota, *used, month});
      }
    }
  }

  void read_counters(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                     Instant now) {
    std::vector<detail::ConsumerCounters> list;
    for (const auto& [key, entry] : entries_) {
      for (const Counters* rule : entry.rules) list.push_back({key.first, entry.domain, rule});
    }
    require(detail::read_counters(store, policy, now, list));
    for (const detail::ConsumerCounters& each : list) {
      Entry& entry = entries_.at({each.consumer_id, std::string(each.domain->name)});
      const std::string rule = entry.rules.size() > 1 ? each.counters->name : "";
      const Allowance& allowance = each.counters->allowance;
      if (allowance.bucket) {
        entry.row.buckets.push_back({rule, allowance.bucket->burst, each.state.bucket.tokens});
      }
      for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
        const Quota& quota = allowance.quotas[q];
        const QuotaState& count = each.state.quotas[q];
        entry.row.quotas.push_back(
            {rule, quota, count.used, policy_.calendar().period(quota.unit, count.period_end - 1)});
      }
    }
  }

  std::vector<UsageRow> take_rows() {
    std::vector<UsageRow> rows;
    rows.reserve(entries_.size());
    for (auto& [key, entry] : entries_) rows.push_back(std::move(entry.row));
    std::sort(rows.begin(), rows.end(), [](const UsageRow& a, const UsageRow& b) {
      return std::tie(a.consumer, a.domain) < std::tie(b.consumer, b.domain);
    });
    return rows;
  }

 private:
  struct Entry {
    UsageRow row;
    const detail::ResolvedDomain* domain = nullptr;  // Null if the policy no longer has it.
    const detail::Plan* plan = nullptr;              // Not null if there are rules.
    std::vector<const Counters*> rules;
  };

  /// The sum of the consumer's bills under these counters. None if a bill also covers other ones.
  std::optional<Units> across_domains(const Entry& entry, const Counters& counters) {
    const auto is_same = [&](const Counters* each) { return each->key == counters.key; };
    Units total = 0;
    for (const Usage& meter : meters_[entry.row.consumer_id]) {
      const auto sources = sources_of_meter(policy_, *entry.plan, meter.domain);
      if (std::none_of(sources.begin(), sources.end(), is_same)) continue;
      if (sources.size() > 1) return std::nullopt;
      if (monthly_quota(*sources.front(), QuotaScope::account) == nullptr) continue;
      total = add_to_total(total, meter.used);
    }
    return total;
  }

  /// Null if the query leaves it out.
  Entry* add(std::string_view id, std::string_view domain) {
    if (!wanted_id_.empty() && id != wanted_id_) return nullptr;
    if (!query_.domain.empty() && domain != query_.domain) return nullptr;
    const auto [place, fresh] = entries_.try_emplace({std::string(id), std::string(domain)});
    Entry& entry = place->second;
    if (!fresh) return &entry;

    const auto listed = accounts_.find(id);
    UsageRow& row = entry.row;
    row.listed = listed != accounts_.end();
    row.consumer = row.listed ? listed->second->consumer->name : id;
    row.consumer_id = id;
    row.domain = domain;
    const detail::Plan* plan = row.listed ? listed->second->plan : unlisted_;
    if (plan != nullptr && plan->tier() != nullptr) row.tier = plan->tier()->name;
    const auto& domains = policy_.compiled().domains_by_name;
    if (const auto known = domains.find(domain); known != domains.end()) {
      entry.domain = known->second;
      entry.plan = plan;
      entry.rules = detail::counters_in(plan, domain);
    }
    return &entry;
  }

  const UsageQuery& query_;
  const Policy& policy_;
  const detail::AccountsById accounts_;
  const detail::Plan* unlisted_;
  std::string wanted_id_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::map<std::string, std::vector<Usage>> meters_;  // By consumer.
  std::set<std::string> metered_domains_;
};

}  // namespace

std::optional<double> QuotaUse::pace(UnixSeconds now) const {
  const UnixSeconds elapsed = std::min(now + 1, period.end) - period.start;
  if (quota.limit == 0 || elapsed <= 0) return std::nullopt;
  return static_cast<double>(used) / static_cast<double>(quota.limit) *
         static_cast<double>(period.end - period.start) / static_cast<double>(elapsed);
}

std::optional<UnixSeconds> QuotaUse::exhausts_at(UnixSeconds now) const {
  const double speed = pace(now).value_or(0);
  if (used >= quota.limit || speed <= 1) return std::nullopt;
  return period.start +
         static_cast<UnixSeconds>(static_cast<double>(period.end - period.start) / speed);
}

const QuotaUse* UsageRow::main_quota() const {
  const QuotaUse* chosen = nullptr;
  for (const QuotaUse& use : quotas) {
    if (use.quota.scope != QuotaScope::domain) continue;
    if (chosen == nullptr ||
        std::tie(use.quota.unit, use.used) > std::tie(chosen->quota.unit, chosen->used)) {
      chosen = &use;
    }
  }
  return chosen;
}

const QuotaUse* UsageRow::account_quota() const {
  for (const QuotaUse& use : quotas) {
    if (use.quota.scope == QuotaScope::account && use.quota.unit == PeriodUnit::month) return &use;
  }
  return nullptr;
}

absl::StatusOr<UsageReport> report_usage(const std::shared_ptr<const Policy>& policy,
                                         CounterStore& store, const UsageQuery& query,
                                         Instant now) {
  return catch_errors([&] {
    const Calendar& calendar = policy->calendar();
    const Month month = metered_month(query.period, calendar, now.unix_seconds());
    UsageReader reader(query, *policy);
    reader.add_meters(read_meters(store, month));
    reader.require_known_names(month);
    reader.add_idle();
    if (query.period) {
      const UnixSeconds middle = month.index * kMeanMonth + kMeanMonth / 2;
      reader.compare_meters_with_limits(calendar.period(PeriodUnit::month, middle));
    } else {
      reader.read_counters(store, policy, now);
    }
    return UsageReport{now.unix_seconds(), month, reader.take_rows()};
  });
}

}  // namespace tilegate::admin
