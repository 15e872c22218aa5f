#include "observe/prometheus/quota_gauges.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tilegate/gate.hpp"

namespace tilegate::detail {
namespace {

/// Chooses whose quotas to read: no more pairs of tenant and domain than the table holds.
class QuotaChoice {
 public:
  QuotaChoice(const CompiledPolicy& policy, std::size_t room) : policy_(policy), room_(room) {
    for (const auto& [name, plan] : policy.tiers) tiers_[tier_tag(name)] = plan;
  }

  /// Only its row tells of a name that the policy does not list, and of its tier.
  void add_seen(const MetricsRow& row, const MetricsDetails& details,
                const AccountsById& accounts) {
    const auto domain = policy_.domains_by_name.find(details.domain.view());
    if (details.tenant.view().empty() || domain == policy_.domains_by_name.end()) return;
    if (const auto listed = accounts.find(details.tenant.view()); listed != accounts.end()) {
      add_listed(*listed->second, *domain->second);
    } else if (row.kind == TenantKind::unlisted) {
      const Plan* passed = tiers_[row.host_tier.load()];
      add(details.tenant.view(), passed != nullptr ? passed : policy_.default_plan,
          *domain->second);
    }
  }

  void add_listed(const Account& account, const ResolvedDomain& domain) {
    if (account.active) add(account.id(), account.plan, domain);
  }

  std::vector<ConsumerCounters>& consumers() { return consumers_; }

 private:
  void add(std::string_view id, const Plan* plan, const ResolvedDomain& domain) {
    if (chosen_.size() >= room_ || chosen_.count({id, domain.name}) > 0) return;
    for (const Counters* counters : counters_in(plan, domain.name)) {
      if (counters->allowance.quotas.empty()) continue;
      chosen_.emplace(id, domain.name);
      consumers_.push_back({std::string(id), &domain, counters});
    }
  }

  const CompiledPolicy& policy_;
  std::size_t room_;
  absl::flat_hash_map<std::uint64_t, const Plan*> tiers_;
  std::set<std::pair<std::string_view, std::string_view>> chosen_;
  std::vector<ConsumerCounters> consumers_;
};

struct QuotaReading {
  Units used = 0;
  Units limit = 0;
  Period period;
};

/// One tenant's in one domain, by the counters' name and the unit.
using QuotaReadings = std::map<std::pair<std::string_view, PeriodUnit>, QuotaReading>;
using ReadingsByLabels = std::map<Labels, QuotaReadings>;

ReadingsByLabels group_readings(const std::vector<ConsumerCounters>& consumers,
                                const Policy& policy, const AccountsById& accounts,
                                UnixSeconds now) {
  ReadingsByLabels groups;
  for (const ConsumerCounters& consumer : consumers) {
    const auto listed = accounts.find(consumer.consumer_id);
    const std::string tenant = label_text(listed != accounts.end() ? listed->second->consumer->name
                                                                   : consumer.consumer_id);
    const AccountTerms& terms = policy.compiled().terms_of(consumer.consumer_id);
    const Counters& in_force = terms.in_force(*consumer.counters, consumer.domain->name, now);
    for (std::size_t q = 0; q < consumer.state.quotas.size(); ++q) {
      const Quota& quota = in_force.allowance.quotas[q];
      const QuotaState& count = consumer.state.quotas[q];
      // Once for all domains, or a sum over them would count it again and again.
      const std::string_view domain =
          quota.scope == QuotaScope::account ? "*" : consumer.domain->name;
      const QuotaReading reading = {
          count.used, quota.limit,
          policy.calendar().period(quota.unit, count.period_end - 1, terms.billing_day)};
      QuotaReadings& group = groups[{{"tenant", tenant}, {"domain", label_text(domain)}}];
      Units& limit =
          group.emplace(std::pair(std::string_view(consumer.counters->name), quota.unit), reading)
              .first->second.limit;
      limit = std::min(limit, quota.limit);
    }
  }
  return groups;
}

void add_readings(const ReadingsByLabels& groups, Families& families) {
  Family used = Family::gauge("spatial_quota_used", "Units spent in this period.");
  Family limit = Family::gauge("spatial_quota_limit", "Units allowed in a period.");
  Family start = Family::gauge("spatial_quota_period_start", "In Unix seconds.");
  Family end = Family::gauge("spatial_quota_period_end", "In Unix seconds.");
  for (const auto& [shared_labels, group] : groups) {
    const bool one_rule = group.begin()->first.first == group.rbegin()->first.first;
    for (const auto& [key, reading] : group) {
      Labels labels = shared_labels;
      if (group.size() > 1) {
        const std::string rule = one_rule ? "" : label_text(key.first) + '/';
        labels.push_back({"quota", rule + std::string(to_string(key.second))});
      }
      used.set(labels, reading.used);
      limit.set(labels, reading.limit);
      start.set(labels, reading.period.start);
      end.set(labels, reading.period.end);
    }
  }
  for (Family* family : {&used, &limit, &start, &end}) family->move_to(families);
}

}  // namespace

void add_quota_gauges(const MetricsTable& table, const Gate& gate,
                      const std::shared_ptr<const Policy>& policy, const AccountsById& accounts,
                      Families& families) {
  const CompiledPolicy& compiled = policy->compiled();
  QuotaChoice choice(compiled, table.capacity());
  for (const MetricsRow* row : table.rows())
    choice.add_seen(*row, table.details_of(*row), accounts);
  for (const Account& account : compiled.accounts) {
    for (const ResolvedDomain& domain : compiled.domains) choice.add_listed(account, domain);
  }
  std::vector<ConsumerCounters>& consumers = choice.consumers();
  const Instant now = gate.clock().now();
  const bool up = consumers.empty() ? probe_store(gate.store(), policy, now).ok()
                                    : read_counters(gate.store(), policy, now, consumers).ok();
  if (up) add_readings(group_readings(consumers, *policy, accounts, now.unix_seconds()), families);
  Family::gauge("tilegate_store_up", "Whether the store answered this scrape.")
      .add({}, up ? 1 : 0)
      .move_to(families);
}

}  // namespace tilegate::detail
