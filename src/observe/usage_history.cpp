#include "tilegate/observe/usage_history.hpp"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <utility>
#include <vector>

#include "observe/history_buffer.hpp"
#include "observe/layer_split.hpp"
#include "store/background_task.hpp"
#include "store/log_queue.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate {
namespace detail {
namespace {

constexpr std::chrono::seconds kHistoryInterval{2};
constexpr std::chrono::seconds kHistoryClosingTime{3};

bool is_of_consumer(const Charge& charge) {
  return !charge.claims.empty() && charge.claims[0].owner.kind == OwnerKind::consumer;
}

/// A request that is refused for who sent it has no meter.
Month period_of_decision(const Decision& decision) {
  const DecisionState& state = decision.internals().state;
  if (state.charge.meter) return *state.charge.meter;
  return state.policy->calendar().billing_month(state.charge.now.unix_seconds(),
                                                state.billing_day());
}

absl::CivilDay day_of_decision(const Decision& decision) {
  // Asking the time zone takes longer than all the rest of the recording.
  thread_local struct {
    Period times;
    absl::CivilDay day;
  } last;
  const Calendar& calendar = decision.policy().calendar();
  const UnixSeconds now = decision.internals().charge.now.unix_seconds();
  const Period times = calendar.period(PeriodUnit::day, now);
  if (times.start != last.times.start || times.end != last.times.end) {
    last = {times, absl::ToCivilDay(absl::FromUnixSeconds(times.start), calendar.zone())};
  }
  return last.day;
}

/// One process's part of the history.
class HistoryRecorder : public std::enable_shared_from_this<HistoryRecorder> {
 public:
  HistoryRecorder(std::shared_ptr<HistoryStore> store, UpkeepBy driver)
      : store_(std::move(store)), task_(driver, [this] {
          return flush().ok() ? BackgroundTask::kIdle : SteadyClock::now() + kHistoryInterval;
        }) {}

  /// Lets the cache miss for the row overlap with the store's charge.
  void anticipate(DecisionState& state) {
    if (!state.layers.all) state.layers.row = buffer_.anticipate(row_of(state));
  }

  /// Counts so many requests, and changes the decision's recorded price to `price`.
  void record(const Decision& decision, std::int64_t requests, Units price) {
    const HistoryEvent event = {decision.outcome(), period_of_decision(decision),
                                day_of_decision(decision)};
    const DecisionState& state = decision.internals().state;
    const PriceSplit& layers = state.layers;
    std::int64_t uncounted = requests;
    const auto add = [&](std::string_view layer, bool listed, Units units) {
      const HistoryCounts counts = {std::exchange(uncounted, 0), requests, units};
      if (layers.row != Key() && buffer_.add_to_known(layers.row, event, counts)) return;
      add_row(state, layer, listed, event, counts);
    };
    for_each_share(layers, std::exchange(layers.recorded, price), price, add);
  }

  absl::Status flush() ABSL_LOCKS_EXCLUDED(flushing_) {
    const MutexLock lock(flushing_);
    const Deadline start = SteadyClock::now();
    is_scheduled_ = false;
    std::vector<HistoryEntry> entries = buffer_.take();
    absl::Status status = entries.empty() ? absl::OkStatus() : store_->add(entries);
    buffer_.put_back(entries);
    is_failing_ = !status.ok();
    note_faults(status);
    // A host without threads must not spend most of its time on a store that is down.
    const Deadline end = SteadyClock::now();
    due_ = end + kHistoryInterval + (end - start) * (status.ok() ? 0 : 10);
    return status;
  }

  void upkeep() {
    if (!task_.has_thread() && SteadyClock::now() >= due_.load()) flush().IgnoreError();
  }

  void close() {
    if (is_closed_.exchange(true)) return;
    if (!task_.has_thread()) return flush().IgnoreError();
    task_.finish(SteadyClock::now() + kHistoryClosingTime, shared_from_this());
  }

  LogQueue& log() { return log_; }

 private:
  HistoryRowView row_of(const DecisionState& state) const {
    const Owner& owner = state.charge.claims[0].owner;
    const std::string_view domain = state.domain->name;
    // A consumer that the policy does not list may have chosen its id to have another's key.
    const Key bill = state.account != nullptr ? owner.key + state.domain->key
                                              : buffer_.secret_bill_key(owner.id, domain);
    const std::string_view key =
        state.key != nullptr ? state.key->definition->name : std::string_view();
    return {bill, owner.id, domain, key, state.layers.only, state.layers.only_is_listed};
  }

  [[gnu::noinline]] void add_row(const DecisionState& state, std::string_view layer, bool listed,
                                 const HistoryEvent& event, const HistoryCounts& counts) {
    HistoryRowView row = row_of(state);
    row.layer = layer;
    row.listed = listed;
    row.event = event;
    if (buffer_.add(row, counts)) schedule();
  }

  void schedule() {
    if (buffer_.is_half_full() && !is_failing_) return task_.schedule();
    if (!is_scheduled_.exchange(true) || !task_.has_thread()) {
      task_.schedule(SteadyClock::now() + kHistoryInterval);
    }
  }

  void note_faults(const absl::Status& status) {
    if (!status.ok()) {
      log_.add(
          LogLevel::warning,
          fmt::format("The usage history cannot be written, which does not change the bills: {}",
                      from_absl(status.message())));
    }
    if (buffer_.take_dropped() == 0) return;
    log_.add(LogLevel::warning,
             "Too many rows wait for the usage history, so some units will show as unexplained");
  }

  const std::shared_ptr<HistoryStore> store_;
  HistoryBuffer buffer_;
  LogQueue log_;
  Mutex flushing_;  // So that a flush returns only when all earlier rows have been written.
  std::atomic<Deadline> due_{Deadline()};
  std::atomic<bool> is_scheduled_{false};
  std::atomic<bool> is_failing_{false};
  std::atomic<bool> is_closed_{false};
  BackgroundTask task_;
};

}  // namespace
}  // namespace detail

struct UsageHistory::State {
  void record(const Decision& decision, std::int64_t requests, Units price) noexcept {
    if (!detail::is_of_consumer(decision.internals().charge)) return;
    // Without memory the units stay unexplained.
    detail::completes([&] { own_recorder().record(decision, requests, price); });
  }

  detail::HistoryRecorder& own_recorder() {
    detail::HistoryRecorder* const own = recorder.find();
    return own != nullptr ? *own : make_recorder();
  }

  [[gnu::noinline]] detail::HistoryRecorder& make_recorder() {
    return recorder.get(
        [this] { return std::make_shared<detail::HistoryRecorder>(store, driver); });
  }

  std::shared_ptr<detail::HistoryStore> store;
  detail::UpkeepBy driver = detail::UpkeepBy::thread;
  detail::PerProcess<detail::HistoryRecorder> recorder;
};

absl::StatusOr<std::shared_ptr<UsageHistory>> UsageHistory::open(const CounterStore& store,
                                                                 UsageHistoryOptions options) {
  if (!store.history_store()) return detail::keeps_no_history();
  auto state = std::make_unique<State>();
  state->store = store.history_store();
  if (!options.start_thread) state->driver = detail::UpkeepBy::host;
  return std::shared_ptr<UsageHistory>(new UsageHistory(std::move(state)));
}

UsageHistory::UsageHistory(std::unique_ptr<State> state) : state_(std::move(state)) {}

UsageHistory::~UsageHistory() { close(); }

absl::Status UsageHistory::flush() {
  detail::HistoryRecorder* const own = state_->recorder.find();
  return own != nullptr ? own->flush() : absl::OkStatus();
}

void UsageHistory::upkeep() noexcept {
  if (auto* own = state_->recorder.find()) detail::completes([&] { own->upkeep(); });
}

void UsageHistory::close() noexcept {
  if (auto* own = state_->recorder.find()) detail::completes([&] { own->close(); });
}

void UsageHistory::write_log(const LogSink& log) {
  if (auto* own = state_->recorder.find()) own->log().write_to(log);
}

[[gnu::flatten]] void UsageHistory::annotate(detail::DecisionState& state,
                                             const MapRequest& request) noexcept {
  // A caller who is refused before the rules are read gets no text of its own into the store.
  if (!detail::is_of_consumer(state.charge) || state.grant == nullptr) return;
  detail::completes([&] {
    detail::split_by_layer(state, request);
    state_->own_recorder().anticipate(state);
  });
}

[[gnu::flatten]] void UsageHistory::on_decision(const Decision& decision) noexcept {
  state_->record(decision, 1, decision.allowed() ? decision.price().quota : 0);
}

void UsageHistory::on_refund(const Decision& decision, Price refunded) noexcept {
  if (refunded.quota == 0) return;
  state_->record(decision, 0, decision.internals().state.layers.recorded - refunded.quota);
}

}  // namespace tilegate
