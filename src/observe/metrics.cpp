#include "tilegate/observe/metrics.hpp"

#include <algorithm>
#include <utility>

#include "observe/metrics_table.hpp"
#include "observe/process_activity.hpp"
#include "observe/write_metrics.hpp"
#include "store/process.hpp"
#include "tilegate/queue.hpp"

namespace tilegate {
namespace {

void add_count(detail::Count& count, std::int64_t amount = 1) {
  if (amount > 0) count.fetch_add(static_cast<std::uint64_t>(amount), std::memory_order_relaxed);
}

std::size_t zoom_place(const Decision& decision) {
  return static_cast<std::size_t>(decision.zoom().value_or(detail::kNoZoom));
}

template <std::size_t kBounds>
void add_to_histogram(std::array<detail::Count, kBounds + 1>& counts,
                      const std::array<Micros, kBounds>& bounds, Micros time) {
  const auto* const bound = std::lower_bound(bounds.begin(), bounds.end(), time);
  add_count(counts[static_cast<std::size_t>(bound - bounds.begin())]);
}

}  // namespace

struct Metrics::State {
  std::shared_ptr<detail::MetricsTable> table;
  std::shared_ptr<const Queue> queue;
  detail::PerProcess<detail::ProcessActivity> process;
};

absl::StatusOr<std::shared_ptr<Metrics>> Metrics::open(const MetricsOptions& options) {
  auto state = std::make_unique<State>();
  state->queue = options.queue;
  if (options.file.empty() && options.predecessor) {
    state->table = options.predecessor->state_->table;
  } else {
    auto table = detail::MetricsTable::open(options);
    if (!table.ok()) return table.status();
    state->table = *std::move(table);
  }
  return std::shared_ptr<Metrics>(new Metrics(std::move(state)));
}

Metrics::Metrics(std::unique_ptr<State> state) : state_(std::move(state)) {}
Metrics::~Metrics() = default;

detail::MetricsTable& Metrics::table() const { return *state_->table; }

const Queue* Metrics::queue() const { return state_->queue.get(); }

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
  state_->process.get([&] { return std::make_shared<detail::ProcessActivity>(table().totals()); })
      .sample(gate.store(), queue() != nullptr ? queue()->waiting_units() : 0,
              gate.clock().now().wall);
}

void Metrics::annotate(detail::DecisionState& state, const MapRequest& /*request*/) noexcept {
  if (!state.charge.meter) return;
  table().anticipate(state.charge.claims[0].owner.key + state.domain->key,
                     state.zoom.value_or(detail::kNoZoom));
}

[[gnu::flatten]] void Metrics::on_decision(const Decision& decision) noexcept {
  const Decision::Internals inner = decision.internals();
  detail::MetricsRow& row = table().row_of(decision);
  detail::MetricsDetails& details = table().details_of(row);
  const std::optional<Micros> latency = decision.store_latency();
  const auto& bounds = detail::kLatencyBounds;
  if (decision.allowed() && latency && *latency <= bounds[0]) {
    add_count(row.quickly_allowed);
  } else {
    add_count(details.decisions[static_cast<std::size_t>(decision.outcome())]);
    if (latency) add_to_histogram(details.latencies, bounds, *latency);
  }
  if (decision.waited() + decision.unenforced_wait() > 0) count_waits(decision, details);
  if (decision.allowed()) add_count(row.units[zoom_place(decision)], decision.price().quota);
  if (const auto spared = decision.unenforced()) {
    add_count(details.unenforced[static_cast<std::size_t>(*spared)]);
  }
  if (inner.account == nullptr) {
    const bool passed = inner.source == detail::PlanSource::host_tier;
    const std::uint64_t tier = passed ? detail::tier_tag(decision.tier()) : 0;
    if (row.host_tier.load(std::memory_order_relaxed) != tier) row.host_tier = tier;
  }

  if (!latency) return;
  add_count(row.latency_sum, *latency);
  if (inner.receipt.deferred || decision.degraded()) note_unbilled(decision);
  if (!decision.degraded()) return;
  add_count(details.store_errors);
  // Whatever the policy asks for, with no counters at hand a request is served unchecked.
  FailMode mode = inner.receipt.states.empty() ? FailMode::open : FailMode::local;
  if (decision.outcome() == Outcome::store_unavailable) mode = FailMode::closed;
  add_count(details.degraded[static_cast<std::size_t>(mode)]);
}

[[gnu::noinline]] void Metrics::count_waits(const Decision& decision,
                                            detail::MetricsDetails& details) const noexcept {
  const std::array times = {decision.bucket_wait(), decision.pool_wait(),
                            decision.unenforced_wait()};
  for (std::size_t cause = 0; cause < times.size(); ++cause) {
    add_count(details.waits[cause], times[cause] > 0 ? 1 : 0);
    add_count(details.time_waited[cause], times[cause]);
  }
  if (decision.waited() == 0) return;
  add_to_histogram(table().totals().waits, detail::kWaitBounds, decision.waited());
  add_count(table().totals().time_waited, decision.waited());
}

void Metrics::on_slot_release(const Decision& decision, Micros held) noexcept {
  add_count(table().details_of(table().row_of(decision)).slot_time, held);
}

/// For a charge that the meter may not have got.
[[gnu::noinline]] void Metrics::note_unbilled(const Decision& decision) const noexcept {
  const Decision::Internals inner = decision.internals();
  const ChargeStatus status = inner.receipt.status;
  const Units units = inner.charge.meter ? decision.price().quota : 0;
  if (status != ChargeStatus::unknown && !decision.allowed()) return;
  if (inner.receipt.deferred) {
    if (detail::ProcessActivity* own = state_->process.find()) own->note_unconfirmed(units);
  } else if (status == ChargeStatus::unknown) {  // Of a store that keeps no accounts of its own.
    add_count(table().totals().count_of(&StoreActivity::unknown_units), units);
  } else if (status == ChargeStatus::unavailable) {
    add_count(table().totals().count_of(&StoreActivity::lost_units), units);
  }
}

void Metrics::on_refund(const Decision& decision, Price refunded) noexcept {
  detail::ProcessActivity* const own = state_->process.find();
  if (own != nullptr && decision.internals().charge.meter) own->note_unconfirmed(refunded.quota);
  add_count(table().details_of(table().row_of(decision)).refunded[zoom_place(decision)],
            refunded.quota);
}

void Metrics::on_policy(const Policy& /*policy*/) noexcept {
  table().totals().reload_is_failing = 0;
}

void Metrics::on_reload_failure(const absl::Status& /*errors*/) noexcept {
  add_count(table().totals().reload_failures);
  table().totals().reload_is_failing = 1;
}

}  // namespace tilegate
