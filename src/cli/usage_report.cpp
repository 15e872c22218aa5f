#include "cli/usage_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cli/live_store.hpp"

namespace tilegate::cli {
namespace {

const Quota* monthly_quota(const Counters& counters, QuotaScope scope) {
  for (const Quota& quota : counters.allowance.quotas) {
    if (quota.unit == PeriodUnit::month && quota.scope == scope) return &quota;
  }
  return nullptr;
}

/// A meter totals all rules, so it has a limit only if each of them has.
std::optional<Quota> limit_of_meter(const std::vector<const Counters*>& rules, QuotaScope scope) {
  std::optional<Quota> total;
  for (const Counters* counters : rules) {
    const Quota* quota = monthly_quota(*counters, scope);
    if (quota == nullptr) return std::nullopt;
    const Units before = total ? total->limit : 0;
    total = *quota;
    total->limit = add_to_total(before, quota->limit);
  }
  return total;
}

class UsageReader {
 public:
  UsageReader(const UsageCommand& command, const Policy& policy)
      : command_(command),
        policy_(policy),
        accounts_(detail::accounts_by_id(policy)),
        unlisted_(unlisted_plan(policy, command.tier)) {
    const detail::Account* wanted = find_account(policy, command.consumer);
    wanted_id_ = wanted != nullptr ? wanted->id : command.consumer;
  }

  void add_meters(const std::vector<Usage>& meters) {
    for (const Usage& meter : meters) {
      totals_[meter.consumer] = add_to_total(totals_[meter.consumer], meter.used);
      if (Entry* entry = add(meter.consumer, meter.domain)) entry->row.metered += meter.used;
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

  void set_against_meters(Period month) {
    for (auto& [key, entry] : entries_) {
      if (const auto quota = limit_of_meter(entry.rules, QuotaScope::domain)) {
        entry.row.quotas.push_back({"", *quota, entry.row.metered, month});
      }
      if (const auto quota = limit_of_meter(entry.rules, QuotaScope::account)) {
        entry.row.quotas.push_back({"", *quota, totals_[entry.row.consumer_id], month});
      }
    }
  }

  void read_counters(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                     Instant now) {
    std::vector<detail::ConsumerCounters> standings;
    for (const auto& [key, entry] : entries_) {
      for (const Counters* rule : entry.rules) standings.push_back({key.first, entry.domain, rule});
    }
    require(detail::read_standings(store, policy, now, standings));
    for (const detail::ConsumerCounters& standing : standings) {
      Entry& entry = entries_.at({standing.consumer_id, std::string(standing.domain->name)});
      const std::string rule = entry.rules.size() > 1 ? standing.counters->name : "";
      const Allowance& allowance = standing.counters->allowance;
      if (allowance.bucket) {
        entry.row.buckets.push_back({rule, allowance.bucket->burst, standing.state.bucket.tokens});
      }
      for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
        const Quota& quota = allowance.quotas[q];
        const QuotaState& count = standing.state.quotas[q];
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
    std::vector<const Counters*> rules;
  };

  /// Null if the command leaves it out.
  Entry* add(std::string_view id, std::string_view domain) {
    if (!wanted_id_.empty() && id != wanted_id_) return nullptr;
    if (!command_.domain.empty() && domain != command_.domain) return nullptr;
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
      entry.rules = detail::counters_in(plan, domain);
    }
    return &entry;
  }

  const UsageCommand& command_;
  const Policy& policy_;
  const detail::AccountsById accounts_;
  const detail::Plan* unlisted_;
  std::string wanted_id_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::map<std::string, Units> totals_;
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

UsageReport report_usage(const UsageCommand& command, const std::shared_ptr<const Policy>& policy,
                         CounterStore& store, Instant now) {
  const Calendar& calendar = policy->calendar();
  UsageReport report = {now.unix_seconds(), calendar.month(now.unix_seconds()), {}};
  if (!command.period.empty()) report.month = parse_month(command.period, calendar, report.now);

  UsageReader reader(command, *policy);
  reader.add_meters(read_meters(store, report.month));
  reader.add_idle();
  if (command.period.empty()) {
    reader.read_counters(store, policy, now);
  } else {
    const UnixSeconds middle = report.month.index * kMeanMonth + kMeanMonth / 2;
    reader.set_against_meters(calendar.period(PeriodUnit::month, middle));
  }
  report.rows = reader.take_rows();
  return report;
}

}  // namespace tilegate::cli
