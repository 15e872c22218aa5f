#include "tilegate/observe/metrics.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "observe/metrics_table.hpp"
#include "observe/write_metrics.hpp"
#include "store/process.hpp"
#include "tilegate/gate.hpp"

namespace tilegate {
namespace {

void add_count(detail::Count& count, std::int64_t amount = 1) {
  if (amount > 0) count.fetch_add(static_cast<std::uint64_t>(amount), std::memory_order_relaxed);
}

std::size_t zoom_place(const Decision& decision) {
  return static_cast<std::size_t>(decision.zoom().value_or(detail::kNoZoom));
}

}  // namespace

namespace detail {

/// What one process has told the table of its store's activity.
class ActivitySampler {
 public:
  void sample(const CounterStore& store, Micros now, MetricsTotals& totals) {
    const std::lock_guard guard(mutex_);
    const StoreActivity activity = store.activity();
    bool has_levels = false;
    for (const auto& series : kActivitySeries) {
      has_levels = has_levels || (series.is_level && activity.*series.member > 0);
    }
    renew(has_levels ? now : 0);
    if (has_levels && place_ == nullptr) take_place(now, totals);

    for (std::size_t i = 0; i < kActivitySeries.size(); ++i) {
      const auto member = kActivitySeries[i].member;
      if (!kActivitySeries[i].is_level) {
        totals.activity[i] += activity.*member - std::min(told_.*member, activity.*member);
      } else if (place_ != nullptr) {
        place_->levels[i] = activity.*member;
      }
    }
    told_ = activity;
  }

 private:
  /// A time of 0 gives the place up. Another process may have taken it after a long silence.
  void renew(Micros time) {
    if (place_ == nullptr) return;
    if (!place_->renewed.compare_exchange_strong(renewed_, time) || time == 0) place_ = nullptr;
    renewed_ = time;
  }

  void take_place(Micros now, MetricsTotals& totals) {
    for (ProcessLevels& place : totals.processes) {
      Micros renewed = place.renewed;
      if (place.is_live(now) || !place.renewed.compare_exchange_strong(renewed, now)) continue;
      place_ = &place;
      renewed_ = now;
      return;
    }
  }

  std::mutex mutex_;
  StoreActivity told_;
  ProcessLevels* place_ = nullptr;
  Micros renewed_ = 0;
};

}  // namespace detail

struct Metrics::State {
  std::unique_ptr<detail::MetricsTable> table;
  detail::PerProcess<detail::ActivitySampler> sampler;
};

absl::StatusOr<std::shared_ptr<Metrics>> Metrics::open(const MetricsOptions& options) {
  auto table = detail::MetricsTable::open(options);
  if (!table.ok()) return table.status();
  auto state = std::make_unique<State>();
  state->table = *std::move(table);
  return std::shared_ptr<Metrics>(new Metrics(std::move(state)));
}

Metrics::Metrics(std::unique_ptr<State> state) : state_(std::move(state)) {}
Metrics::~Metrics() = default;

detail::MetricsTable& Metrics::table() const { return *state_->table; }

absl::StatusOr<std::string> Metrics::text(const Gate& gate) {
  if (&tilegate_write_metrics == nullptr) {
    return absl::UnimplementedError(
        "this program is built without prometheus-cpp; link it with tilegate::prometheus");
  }
  std::string text;
  tilegate_write_metrics(*this, gate, text);
  return text;
}

void Metrics::sample(const Gate& gate) {
  state_->sampler.get([] { return std::make_shared<detail::ActivitySampler>(); })
      .sample(gate.store(), gate.clock().now().wall, table().totals());
}

void Metrics::on_decision(const Decision& decision) noexcept {
  const Decision::Internals inner = decision.internals();
  detail::MetricsRow& row = table().row_of(decision);
  add_count(row.decisions[static_cast<std::size_t>(decision.outcome())]);
  if (decision.allowed()) add_count(row.units[zoom_place(decision)], decision.price().quota);
  if (const auto spared = decision.unenforced()) {
    add_count(row.unenforced[static_cast<std::size_t>(*spared)]);
  }
  if (inner.account == nullptr) {
    const bool passed = inner.source == detail::PlanSource::host_tier;
    const std::uint64_t tier = passed ? detail::tier_tag(decision.tier()) : 0;
    if (row.host_tier.load(std::memory_order_relaxed) != tier) row.host_tier = tier;
  }

  const std::optional<Micros> latency = decision.store_latency();
  if (!latency) return;
  const auto& bounds = detail::kLatencyBounds;
  const auto bucket = std::lower_bound(bounds.begin(), bounds.end(), *latency) - bounds.begin();
  add_count(row.latencies[static_cast<std::size_t>(bucket)]);
  add_count(row.latency_sum, *latency);
  if (!decision.degraded()) return;
  add_count(row.store_errors);
  // Whatever the policy asks for, with no counters at hand a request is served unchecked.
  FailMode mode = inner.receipt.states.empty() ? FailMode::open : FailMode::local;
  if (decision.outcome() == Outcome::store_unavailable) mode = FailMode::closed;
  add_count(row.degraded[static_cast<std::size_t>(mode)]);
}

void Metrics::on_refund(const Decision& decision, Price refunded) noexcept {
  add_count(table().row_of(decision).refunded[zoom_place(decision)], refunded.quota);
}

void Metrics::on_policy(const Policy& /*policy*/) noexcept {
  table().totals().reload_is_failing = 0;
}

void Metrics::on_reload_failure(const absl::Status& /*errors*/) noexcept {
  add_count(table().totals().reload_failures);
  table().totals().reload_is_failing = 1;
}

}  // namespace tilegate
