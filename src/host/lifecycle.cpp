#include "host/lifecycle.hpp"

#include <chrono>
#include <utility>

#include "host/log.hpp"
#include "host/store_log.hpp"
#include "observe/audit_folder.hpp"
#include "policy/advice.hpp"
#include "store/background_task.hpp"
#include "store/mutex.hpp"

namespace tilegate::host {

constexpr std::chrono::milliseconds kTickInterval{250};

/// What a forked child cannot take over from its parent.
struct Lifecycle::ProcessState {
  explicit ProcessState(Lifecycle& owner)
      : store_log(owner.options_.on_log), ticks(detail::UpkeepBy::thread, [&owner] {
          owner.tick();
          return detail::SteadyClock::now() + kTickInterval;
        }) {}

  detail::Mutex mutex;
  StoreLog store_log ABSL_GUARDED_BY(mutex);
  detail::BackgroundTask ticks;
};

std::shared_ptr<Queue> make_queue(const CounterStore& store, std::shared_ptr<const Clock> clock,
                                  const http::FilterOptions& options) {
  return std::make_shared<Queue>(
      QueueOptions{store.pools_file(), options.several_processes, std::move(clock)});
}

Lifecycle::Lifecycle(const std::string& policy_path, const http::FilterOptions& options)
    : options_(options), file_(policy_path, options.load) {
  if (!options_.gate.clock) options_.gate.clock = std::make_shared<SystemClock>();
}

Lifecycle::~Lifecycle() {
  if (!gate_) return;
  if (ProcessState* const process = process_.find()) process->ticks.stop();
  if (owns_queue_) queue()->close();  // Its refunds are flushed next.
  gate_->store().flush_pending();
  if (history_) history_->close();
  if (metrics_) detail::completes([&] { metrics_->sample(*gate_); });
  if (!options_.on_log) return;
  detail::completes([&] {
    log_waiting();
    ProcessState& process = this_process();
    const detail::MutexLock lock(process.mutex);
    process.store_log.finish(gate_->store());
  });
}

Lifecycle::ProcessState& Lifecycle::this_process() {
  return process_.get([this] { return std::make_shared<ProcessState>(*this); });
}

absl::Status Lifecycle::open(detail::MakeStore make_store) {
  if (options_.fall_back_to_last_policy && !options_.audit) {
    return absl::InvalidArgumentError("falling back to the last policy needs an audit folder");
  }
  // Looking for warnings takes time, so it is done only if someone will see them.
  Diagnostics own;
  Diagnostics* found = options_.load.diagnostics;
  if (found == nullptr && options_.on_log && options_.log_policy_warnings) found = &own;
  auto policy = load(found);
  if (found != nullptr) log_warnings(*found);
  if (!policy.ok() && options_.fall_back_to_last_policy) policy = load_last_policy();
  if (!policy.ok()) return last_load_;
  auto store = make_store();
  if (!store.ok()) return store.status();
  if (absl::Status status = (*policy)->check_claims((*store)->max_claims()); !status.ok()) {
    return status;
  }
  owns_queue_ = !options_.queue;
  if (owns_queue_) options_.queue = make_queue(**store, options_.gate.clock, options_);
  if (absl::Status status = queue()->prepare(**policy); !status.ok()) return status;
  if (absl::Status status = open_observers(**store); !status.ok()) return status;
  if (options_.on_log && !options_.gate.on_log) {
    options_.gate.on_log = [lines = gate_log_](LogLevel level, std::string_view line) {
      detail::completes(
          [&] { lines->get(std::make_shared<detail::LogQueue>).add(level, std::string(line)); });
    };
  }

  gate_ = std::make_shared<Gate>(*std::move(policy), *std::move(store), options_.gate);
  needs_thread_ = options_.start_threads && (options_.watch_policy || metrics_ || options_.on_log);
  if (!last_load_.ok()) {
    // The audit trail is not told, since a CGI program would add a line to it for each request.
    if (metrics_) metrics_->on_reload_failure(last_load_);
    notify_host(last_load_, {});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Policy>> Lifecycle::load_last_policy() const {
  LoadOptions options = options_.load;
  options.diagnostics = nullptr;
  return load_policy(options_.audit->folder / detail::AuditFolder::current_policy_link(), options);
}

absl::Status Lifecycle::open_observers(const CounterStore& store) {
  if (options_.metrics) {
    options_.metrics->queue = queue();
    auto opened = Metrics::open(*options_.metrics);
    if (!opened.ok()) return opened.status();
    options_.gate.observers.push_back(metrics_ = *std::move(opened));
  }
  if (options_.audit) {
    AuditOptions& audit = *options_.audit;
    audit.start_thread = audit.start_thread && options_.start_threads;
    if (metrics_) audit.metrics = metrics_;
    auto opened = AuditLog::open(audit);
    if (!opened.ok()) return opened.status();
    options_.gate.observers.push_back(audit_ = *std::move(opened));
  }
  if (store.history_store()) {
    auto opened = UsageHistory::open(store, {options_.start_threads});
    if (!opened.ok()) return opened.status();
    options_.gate.observers.push_back(history_ = *std::move(opened));
  }
  return absl::OkStatus();
}

void Lifecycle::start_thread() noexcept {
  // If this fails, the next request tries again.
  detail::completes([this] {
    detail::BackgroundTask& ticks = this_process().ticks;
    if (ticks.has_thread()) return;
    // Before the first request, so that the metrics know of this process if it is killed.
    if (metrics_) metrics_->sample(*gate_);
    ticks.schedule();
  });
}

void Lifecycle::tick() {
  const Instant now = gate_->clock().now();
  gate_->store().upkeep(now);
  if (metrics_) metrics_->sample(*gate_);
  if (options_.on_log) {
    log_waiting();
    ProcessState& process = this_process();
    const detail::MutexLock lock(process.mutex);
    process.store_log.update(gate_->store(), now.monotonic);
  }
  if (options_.watch_policy) reload_if_changed();
  free_replaced_policy();
}

void Lifecycle::free_replaced_policy() {
  if (!holds_replaced_policy_) return;
  const ReloadLock lock;
  if (!gate_->core().free_replaced_policy()) return;
  holds_replaced_policy_ = false;
  file_.return_free_memory();
}

void Lifecycle::log_waiting() {
  queue()->write_log(options_.on_log);
  if (history_) history_->write_log(options_.on_log);
  if (detail::LogQueue* const lines = gate_log_->find()) lines->write_to(options_.on_log);
}

void Lifecycle::upkeep() {
  options_.start_threads ? ensure_thread() : tick();
  // A remote store may have been opened with `upkeep=host`. A local one could block on its disk.
  CounterStore& store = gate_->store();
  if (options_.start_threads && (store.may_wait() || !needs_thread_)) {
    store.upkeep(gate_->clock().now());
  }
  // The audit log counts the records that it fails to write.
  if (audit_ && !options_.audit->start_thread) audit_->flush().IgnoreError();
  if (history_ && !options_.start_threads) history_->upkeep();
}

absl::StatusOr<std::string> Lifecycle::metrics() {
  if (!metrics_) return absl::FailedPreconditionError("this filter was opened without metrics");
  ensure_thread();
  return metrics_->text(*gate_);
}

absl::StatusOr<std::shared_ptr<const Policy>> Lifecycle::load(Diagnostics* diagnostics) {
  auto policy = file_.load(diagnostics, options_.gate.clock->now().monotonic);
  last_load_ = policy.status();
  if (!policy.ok() || !gate_) return policy;
  last_load_ = (*policy)->check_claims(gate_->store().max_claims());
  if (last_load_.ok()) last_load_ = queue()->prepare(**policy);
  if (!last_load_.ok()) return last_load_;
  if (diagnostics != nullptr) {
    policy_file::warn_of_new_billing_days(*gate_->policy(), **policy,
                                          gate_->clock().now().unix_seconds(), *diagnostics);
  }
  gate_->replace_policy(*policy);
  holds_replaced_policy_ = true;
  queue()->resize_pools(**policy);
  return policy;
}

absl::Status Lifecycle::reload(Diagnostics* diagnostics) {
  Diagnostics own;
  Diagnostics& found = diagnostics != nullptr ? *diagnostics : own;
  absl::Status status;
  {
    const ReloadLock lock;
    status = load(&found).status();
  }
  report_reload(status, found);
  return status;
}

void Lifecycle::reload_if_changed() {
  const FileStamps loaded = [this] {
    const ReloadLock lock;
    return file_.stamps();
  }();
  const FileStamps present = refresh_stamps(loaded);  // May block, so it runs without the lock.
  Diagnostics found;
  absl::Status status;
  {
    const ReloadLock lock;
    if (file_.stamps() != loaded || !file_.is_due(present, gate_->clock().now().monotonic)) return;
    const absl::Status before = last_load_;
    status = load(&found).status();
    if (present == loaded && status == before) return;  // A retry that failed in the same way.
  }
  report_reload(status, found);
}

void Lifecycle::report_reload(const absl::Status& status, const Diagnostics& diagnostics) const {
  if (!status.ok()) {
    for (const auto& observer : gate_->core().services().observers) {
      observer->on_reload_failure(status);
    }
  }
  notify_host(status, diagnostics);
}

void Lifecycle::notify_host(const absl::Status& reload, const Diagnostics& diagnostics) const {
  if (options_.on_reload) options_.on_reload(reload, diagnostics);
  if (!options_.on_log) return;
  log_warnings(diagnostics);
  if (reload.ok()) return options_.on_log(LogLevel::info, kReloadedLine);
  log_errors(options_.on_log, reload);
  options_.on_log(LogLevel::error, "The old policy stays in force");
}

void Lifecycle::log_warnings(const Diagnostics& diagnostics) const {
  if (!options_.on_log || !options_.log_policy_warnings) return;
  for (const Diagnostic& found : diagnostics.all()) {
    if (found.severity != Severity::warning) continue;
    // If memory runs out, the line is lost but the policy is still loaded.
    detail::completes([&] { options_.on_log(LogLevel::warning, found.to_string()); });
  }
}

}  // namespace tilegate::host
