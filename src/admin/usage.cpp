#include "admin/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "admin/error.hpp"
#include "admin/live_store.hpp"
#include "admin/lookup.hpp"
#include "admin/periods.hpp"
#include "admin/recorded_policy.hpp"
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
  bool holds_all_v4 = false;
  for (const detail::Schedule& schedule : plan.schedules()) {
    const Rule& rule = schedule.rule();
    if (!detail::holds_domain(rule, domain)) continue;
    add(schedule.all_day());
    for (const detail::Grant& grant : schedule.timed()) add(grant);
    if (detail::holds_everyone(rule)) return sources;
    holds_all_v4 = holds_all_v4 || (detail::holds_all_v4(rule) && !detail::selects_clients(rule));
  }
  if (!holds_all_v4) add(policy.compiled().unmatched);
  return sources;
}

void sort_usage_rows(std::vector<UsageRow>& rows) {
  std::sort(rows.begin(), rows.end(), [](const UsageRow& a, const UsageRow& b) {
    return std::tie(a.consumer, a.consumer_id, a.domain) <
           std::tie(b.consumer, b.consumer_id, b.domain);
  });
}

class UsageReader {
 public:
  /// `wanted_id` is that of the query's consumer.
  UsageReader(const UsageQuery& query, const Policy& policy, std::string wanted_id, UnixSeconds now)
      : query_(query),
        policy_(policy),
        now_(now),
        accounts_(detail::accounts_by_id(policy)),
        unlisted_(unlisted_plan(policy, query.tier)),
        wanted_id_(std::move(wanted_id)) {}

  /// Whether any consumer that the query asks for is in the period of this name.
  bool needs_meters_of(Month month) const {
    if (!wanted_id_.empty()) return month_for(account_of(wanted_id_)) == month;
    const auto is_in_it = [&](const detail::Account& each) { return month_for(&each) == month; };
    const auto& accounts = policy_.compiled().accounts;
    return month_for(nullptr) == month || std::any_of(accounts.begin(), accounts.end(), is_in_it);
  }

  void add_meters(const std::vector<Usage>& meters, Month month) {
    for (const Usage& meter : meters) {
      if (month_for(account_of(meter.consumer)) != month) continue;
      meters_[meter.consumer].push_back(meter);
      metered_domains_.insert(meter.domain);
      if (Entry* entry = add(meter.consumer, meter.domain)) entry->row.metered += meter.used;
    }
  }

  void require_known_names(Month month) const {
    if (!wanted_id_.empty() && !accounts_.contains(wanted_id_) && meters_.count(wanted_id_) == 0) {
      throw unknown_name("consumer", query_.consumer, month_text(month));
    }
    if (!query_.domain.empty() && !policy_.compiled().domains_by_name.contains(query_.domain) &&
        metered_domains_.count(query_.domain) == 0) {
      throw unknown_name("domain", query_.domain, month_text(month));
    }
  }

  /// Those who have limits are listed even if they have used nothing.
  void add_idle() {
    for (const detail::ResolvedDomain& domain : policy_.compiled().domains) {
      for (const detail::Account& account : policy_.compiled().accounts) {
        if (account.active && !detail::counters_in(account.plan, domain.name).empty()) {
          add(account.id(), domain.name);
        }
      }
    }
  }

  /// A meter cannot be split by rule or time range, so it gets a limit only if a single one
  /// applies.
  void compare_meters_with_limits() {
    for (auto& [key, entry] : entries_) {
      if (entry.rules.size() != 1) continue;
      if (sources_of_meter(policy_, *entry.plan, entry.row.domain).size() != 1) continue;
      const Counters& counters = in_force(entry, *entry.rules.front(), entry.row.period.end - 1);
      if (const Quota* quota = monthly_quota(counters, QuotaScope::domain)) {
        entry.row.quotas.push_back({"", *quota, entry.row.metered, entry.row.period});
      }
      const Quota* quota = monthly_quota(counters, QuotaScope::account);
      if (quota == nullptr) continue;
      if (const std::optional<Units> used = across_domains(entry, counters)) {
        entry.row.quotas.push_back({"", *quota, *used, entry.row.period});
      }
    }
  }

  void read_counters(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                     Instant now) {
    struct Target {
      const Entry& entry;
      CounterUses& uses;
      bool names_rule;
    };
    std::vector<detail::ConsumerCounters> list;
    std::vector<Target> targets;  // One for each in `list`.
    const auto add_rules = [&](const Entry& entry, const Rules& rules, CounterUses& uses) {
      for (const Counters* rule : rules) {
        list.push_back({entry.row.consumer_id, entry.domain, rule});
        targets.push_back({entry, uses, rules.size() > 1});
      }
    };
    for (auto& [key, entry] : entries_) {
      add_rules(entry, entry.rules, entry.row);
      const std::vector<Rules> of_keys = add_keys(entry);
      for (std::size_t i = 0; i < of_keys.size(); ++i)
        add_rules(entry, of_keys[i], entry.row.keys[i]);
    }
    require(detail::read_counters(store, policy, now, list));
    for (std::size_t i = 0; i < list.size(); ++i) {
      const detail::ConsumerCounters& each = list[i];
      const auto& [entry, uses, names_rule] = targets[i];
      const std::string rule = names_rule ? each.counters->name : "";
      const Allowance& allowance = in_force(entry, *each.counters, now_).allowance;
      if (allowance.bucket) {
        uses.buckets.push_back({rule, allowance.bucket->burst, each.state.bucket.tokens});
      }
      for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
        const Quota& quota = allowance.quotas[q];
        const QuotaState& count = each.state.quotas[q];
        uses.quotas.push_back({rule, quota, count.used, period_of_count(entry, quota, count)});
      }
    }
  }

  std::vector<UsageRow> take_rows() {
    std::vector<UsageRow> rows;
    rows.reserve(entries_.size());
    for (auto& [key, entry] : entries_) rows.push_back(std::move(entry.row));
    sort_usage_rows(rows);
    return rows;
  }

 private:
  using Rules = std::vector<const Counters*>;

  struct Entry {
    UsageRow row;
    const detail::ResolvedDomain* domain = nullptr;  // Null if the policy no longer has it.
    const detail::Plan* plan = nullptr;              // Not null if there are rules.
    Rules rules;
  };

  const detail::Account* account_of(std::string_view id) const {
    const auto found = accounts_.find(id);
    return found != accounts_.end() ? found->second : nullptr;
  }

  /// Adds the keys that have limits of their own in the entry's domain, and returns the rules of
  /// each.
  std::vector<Rules> add_keys(Entry& entry) const {
    std::vector<Rules> found;
    const detail::Account* const account = account_of(entry.row.consumer_id);
    if (account == nullptr || entry.domain == nullptr) return found;
    for (const ApiKey& key : account->consumer->keys) {
      Rules rules = detail::counters_of_key(policy_, key, entry.row.domain);
      if (rules.empty() || !detail::holds_domain(key, entry.row.domain)) continue;
      entry.row.keys.emplace_back().name = key.name;
      found.push_back(std::move(rules));
    }
    return found;
  }

  /// With the limits that top-ups have raised.
  const Counters& in_force(const Entry& entry, const Counters& usual, UnixSeconds time) const {
    return policy_.compiled()
        .terms_of(entry.row.consumer_id)
        .in_force(usual, entry.row.domain, time);
  }

  Period period_of_count(const Entry& entry, const Quota& quota, const QuotaState& count) const {
    const auto period_with = [&](int billing_day) {
      return policy_.calendar().period(quota.unit, count.period_end - 1, billing_day);
    };
    const Period usual = period_with(billing_day_of(account_of(entry.row.consumer_id)));
    // A count that began before a change of the billing day keeps the end that it had.
    return usual.end == count.period_end ? usual
                                         : period_with(day_at(policy_, count.period_end).day());
  }

  Month month_for(const detail::Account* account) const {
    return query_.period ? *query_.period : billing_month(policy_, account, now_);
  }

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

    const detail::Account* const account = account_of(id);
    UsageRow& row = entry.row;
    row.listed = account != nullptr;
    row.month = month_for(account);
    row.period = billing_period(policy_, account, row.month);
    row.consumer = account != nullptr ? account->consumer->name : id;
    row.consumer_id = id;
    row.domain = domain;
    const detail::Plan* plan = account != nullptr ? account->plan : unlisted_;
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
  const UnixSeconds now_;
  const detail::AccountsById accounts_;
  const detail::Plan* unlisted_;
  const std::string wanted_id_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  std::map<std::string, std::vector<Usage>> meters_;  // By consumer.
  std::set<std::string> metered_domains_;
};

/// For each consumer, the rows by the policy that was in force when its period ended. That time
/// depends on the policy too, so each one of the following month is tried in turn.
std::vector<UsageRow> rows_by_historic_limits(const UsageQuery& query, const std::string& wanted_id,
                                              const std::vector<Usage>& meters,
                                              const std::string& audit, UnixSeconds now) {
  // Whatever the time zone and the billing day are, a period ends between these.
  constexpr UnixSeconds kMargin = 5 * kDay / kSecond;
  const UnixSeconds earliest_end = (query.period->index + 1) * kMeanMonth - kMargin;
  const UnixSeconds latest_end = earliest_end + kMeanMonth + 2 * kMargin;

  std::map<std::string, std::vector<UsageRow>> chosen;
  bool reaches_back = false;
  for (const PolicyTerm& term : policy_terms(audit)) {
    if (term.until < earliest_end * kSecond || term.from >= latest_end * kSecond) continue;
    const std::shared_ptr<const Policy> policy = load_recorded_policy(audit, term.version);
    reaches_back =
        reaches_back || term.from < billing_period(*policy, nullptr, *query.period).end * kSecond;
    UsageReader reader(query, *policy, wanted_id, now);
    reader.add_meters(meters, *query.period);
    reader.add_idle();
    reader.compare_meters_with_limits();
    std::map<std::string, std::vector<UsageRow>> found;
    for (UsageRow& row : reader.take_rows()) {
      if (row.period.end * kSecond <= term.until) found[row.consumer_id].push_back(std::move(row));
    }
    for (auto& [id, rows] : found) {
      const bool was_in_force = term.from < rows.front().period.end * kSecond;
      const auto earlier = chosen.find(id);
      // An earlier billing day can put the end before the policy's own start. A consumer who signs
      // up later is unlisted in the first policies, and may have this period all the same.
      const bool is_better =
          earlier != chosen.end()
              ? was_in_force && !earlier->second.front().listed
              : was_in_force || std::any_of(rows.begin(), rows.end(),
                                            [](const auto& row) { return row.metered > 0; });
      reaches_back = reaches_back || was_in_force;
      if (is_better) chosen[id] = std::move(rows);
    }
  }
  if (!reaches_back) {
    throw Error(fmt::format("the audit trail in '{}' holds no policy from before the end of {}",
                            audit, month_text(*query.period)));
  }
  std::vector<UsageRow> rows;
  for (auto& [id, own] : chosen) std::move(own.begin(), own.end(), std::back_inserter(rows));
  sort_usage_rows(rows);
  return rows;
}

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

UsageReport report_usage(const std::shared_ptr<const Policy>& policy, CounterStore& store,
                         const UsageQuery& query, Instant now) {
  const Month month = metered_month(query.period, policy->calendar(), now.unix_seconds());
  const std::string wanted_id = consumer_id_of(*policy, query.consumer);
  UsageReader reader(query, *policy, wanted_id, now.unix_seconds());
  // Until its billing day, a consumer is in the period of the month before.
  for (const Month each : {Month{month.index - 1}, month}) {
    if (reader.needs_meters_of(each)) reader.add_meters(read_meters(store, each, wanted_id), each);
  }
  reader.require_known_names(month);
  reader.add_idle();
  query.period ? reader.compare_meters_with_limits() : reader.read_counters(store, policy, now);
  return {now.unix_seconds(), month, reader.take_rows()};
}

UsageReport report_usage_with_historic_limits(const Policy& policy, CounterStore& store,
                                              const UsageQuery& query, const std::string& audit,
                                              Instant now) {
  if (!query.period) throw invalid_option("period is needed for historic limits");
  const Month month = metered_month(query.period, policy.calendar(), now.unix_seconds());
  const std::string wanted_id = consumer_id_of(policy, query.consumer);
  std::vector<UsageRow> rows = rows_by_historic_limits(
      query, wanted_id, read_meters(store, month, wanted_id), audit, now.unix_seconds());
  if (rows.empty())
    UsageReader(query, policy, wanted_id, now.unix_seconds()).require_known_names(month);
  return {now.unix_seconds(), month, std::move(rows)};
}

}  // namespace tilegate::admin
