#include <prometheus/text_serializer.h>

#include <array>
#include <string>

#include "observe/process_activity.hpp"
#include "observe/prometheus/expiry_gauges.hpp"
#include "observe/prometheus/quota_gauges.hpp"
#include "observe/write_metrics.hpp"
#include "tilegate/observe/prometheus.hpp"
#include "tilegate/queue.hpp"

namespace tilegate {
namespace detail {
namespace {

constexpr std::array<const char*, 3> kFailModeNames = {"open", "local", "closed"};

std::string tenant_label(const MetricsRow& row, const MetricsDetails& details,
                         const AccountsById& accounts) {
  if (row.kind == TenantKind::anonymous) return "(anonymous)";
  if (row.kind == TenantKind::other) return "(other)";
  const auto listed = accounts.find(details.tenant.view());
  return label_text(listed != accounts.end() ? listed->second->consumer->name
                                             : details.tenant.view());
}

/// Gathers the series that come from rows.
class RowSeries {
 public:
  /// `increase()` misses the step from no series to its first count, so alerts need zeros.
  explicit RowSeries(const Policy& policy) {
    for (const ResolvedDomain& domain : policy.compiled().domains) {
      for (const char* mode : kFailModeNames) {
        degraded_.add({{"domain", label_text(domain.name)}, {"mode", mode}}, 0);
      }
    }
    errors_.add({}, 0);
  }

  void add(const MetricsRow& row, const MetricsDetails& details, const std::string& tenant) {
    const std::string domain = label_text(details.domain.view());
    const auto add_if_any = [&](Family& family, const char* label, std::string_view value,
                                std::uint64_t count, bool even_zero = false) {
      if (count == 0 && !even_zero) return;
      family.add({{"tenant", tenant}, {"domain", domain}, {label, std::string(value)}}, count);
    };
    const std::uint64_t quickly_allowed = row.quickly_allowed;
    latencies_[0] += quickly_allowed;
    for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
      const bool is_usual = static_cast<Outcome>(i) <= Outcome::quota_exhausted;
      const std::uint64_t quick = static_cast<Outcome>(i) == Outcome::allowed ? quickly_allowed : 0;
      add_if_any(decisions_, "outcome", kOutcomeNames[i], details.decisions[i] + quick, is_usual);
      add_if_any(unenforced_, "outcome", kOutcomeNames[i], details.unenforced[i]);
    }
    for (std::size_t i = 0; i <= kNoZoom; ++i) {
      const std::string zoom = i == kNoZoom ? "none" : std::to_string(i);
      add_if_any(units_, "zoom", zoom, row.units[i]);
      // Wherever there are units, so that a query can subtract the one from the other.
      add_if_any(refunded_, "zoom", zoom, details.refunded[i], row.units[i] > 0);
    }
    for (std::size_t i = 0; i < kFailModeNames.size(); ++i) {
      if (details.degraded[i] == 0) continue;
      degraded_.add({{"domain", domain}, {"mode", kFailModeNames[i]}}, details.degraded[i]);
    }
    for (std::size_t i = 0; i < kWaitCauses.size(); ++i) {
      add_if_any(waits_, "cause", kWaitCauses[i], details.waits[i]);
      add_if_any(time_waited_, "cause", kWaitCauses[i], details.time_waited[i]);
    }
    if (details.slot_time > 0)
      slot_time_.add({{"tenant", tenant}, {"domain", domain}}, details.slot_time);
    errors_.add({}, details.store_errors);
    for (std::size_t i = 0; i < latencies_.size(); ++i) latencies_[i] += details.latencies[i];
    latency_sum_ += row.latency_sum;
  }

  void move_to(Families& families) {
    for (Family* family : {&decisions_, &unenforced_, &units_, &refunded_, &degraded_, &errors_,
                           &waits_, &time_waited_, &slot_time_}) {
      family->move_to(families);
    }
    families.push_back(histogram_of_times("tilegate_store_latency_seconds",
                                          "How long a decision waited for the store.", latencies_,
                                          kLatencyBounds, latency_sum_));
  }

 private:
  Family decisions_ = Family::counter("tilegate_decisions_total", "Requests by their outcome.");
  Family unenforced_ = Family::counter("tilegate_unenforced_refusals_total",
                                       "Requests served that a limit would have refused.");
  Family units_ = Family::counter("tilegate_charged_units_total",
                                  "The price of allowed requests, before any refund.");
  Family refunded_ =
      Family::counter("tilegate_refunded_units_total", "Units given back by settling.");
  Family degraded_ = Family::counter("tilegate_degraded_decisions_total",
                                     "Requests decided without the store, by how.");
  Family errors_ = Family::counter("tilegate_store_errors_total",
                                   "Charges for which the store was down, late or full.");
  Family waits_ = Family::counter("tilegate_waits_total", "Requests that waited, by what for.");
  Family time_waited_ =
      Family::counter("tilegate_wait_seconds_total", "How long those waited.").in_seconds();
  Family slot_time_ =
      Family::counter("tilegate_slot_seconds_total", "How long requests held slots.").in_seconds();
  std::array<std::uint64_t, kLatencyBounds.size() + 1> latencies_{};
  std::uint64_t latency_sum_ = 0;
};

void add_totals(const MetricsTotals& totals, const Policy& policy, Families& families) {
  Family::gauge("tilegate_policy_info", "The version of the policy in force.")
      .add({{"version", policy.version()}}, 1)
      .move_to(families);
  Family::counter("tilegate_policy_reload_failures_total", "Reloads that left the old policy.")
      .add({}, totals.reload_failures)
      .move_to(families);
  Family::gauge("tilegate_policy_last_reload_successful", "0 while the policy file is bad.")
      .add({}, totals.reload_is_failing != 0 ? 0 : 1)
      .move_to(families);
  Family::counter("tilegate_audit_lost_total", "Events that the audit trail could not record.")
      .add({}, totals.audit_losses)
      .move_to(families);
  if (!policy.compiled().has_waits) return;
  families.push_back(histogram_of_times("tilegate_wait_duration_seconds",
                                        "The whole wait of each request that had to wait.",
                                        totals.waits, kWaitBounds, totals.time_waited));
}

void add_pools(const std::vector<PoolStatus>& pools, Families& families) {
  const auto add = [&](Family family, auto member) {
    for (const PoolStatus& pool : pools) {
      family.add({{"pool", label_text(pool.name)}}, static_cast<std::uint64_t>(pool.*member));
    }
    family.move_to(families);
  };
  add(Family::gauge("tilegate_pool_slots", "Requests that may run at once."), &PoolStatus::slots);
  add(Family::gauge("tilegate_pool_slots_in_use", "Requests that run."), &PoolStatus::slots_in_use);
  add(Family::gauge("tilegate_pool_queue_length", "Requests that wait for a slot."),
      &PoolStatus::queue_length);
  add(Family::gauge("tilegate_pool_oldest_hold_seconds", "The age of the oldest slot holder.")
          .in_seconds(),
      &PoolStatus::oldest_hold);
  add(Family::counter("tilegate_pool_expired_holds_total", "Slots that `max_hold` has freed."),
      &PoolStatus::expired_holds);
}

void add_activity(MetricsTotals& totals, const Gate& gate, Families& families) {
  collect_dead_processes(totals, gate.clock().now().wall);
  const StoreActivity activity = total_activity(totals, gate.store().activity());
  for (const ActivitySeries& series : kActivitySeries) {
    (series.is_level ? Family::gauge : Family::counter)(series.name, series.help)
        .add({}, activity.*series.member)
        .move_to(families);
  }
}

}  // namespace
}  // namespace detail

std::vector<::prometheus::MetricFamily> collect_metrics(Metrics& metrics, const Gate& gate) {
  metrics.sample(gate);
  const detail::MetricsTable& table = metrics.table();
  const std::shared_ptr<const Policy> policy = gate.policy();
  const detail::AccountsById accounts = detail::accounts_by_id(*policy);

  detail::Families families;
  detail::add_quota_gauges(table, gate, policy, accounts, families);
  detail::add_expiry_gauges(*policy, gate.clock().now().unix_seconds(), table.capacity(), families);
  detail::RowSeries series(*policy);
  for (const detail::MetricsRow* row : table.rows()) {
    const detail::MetricsDetails& details = table.details_of(*row);
    series.add(*row, details, detail::tenant_label(*row, details, accounts));
  }
  series.move_to(families);
  detail::add_totals(table.totals(), *policy, families);
  detail::add_activity(table.totals(), gate, families);
  if (metrics.queue() != nullptr) detail::add_pools(metrics.queue()->pools(*policy), families);
  return families;
}

}  // namespace tilegate

void tilegate_write_metrics(tilegate::Metrics& metrics, const tilegate::Gate& gate,
                            std::string& text) {
  text = prometheus::TextSerializer().Serialize(tilegate::collect_metrics(metrics, gate));
}
