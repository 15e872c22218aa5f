#include "observe/operations.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "observe/audit_folder.hpp"

namespace tilegate::detail {
namespace {

/// Orders reloads, or a slow one could put back a file that a later one had replaced. A `fork`
/// waits for it too, so that no child inherits a lock which a reload held.
class ReloadLock {
 public:
  static std::timed_mutex& get() {
    [[maybe_unused]] static const int registered = pthread_atfork(before_fork, in_parent, in_child);
    return mutex_;
  }

 private:
  // A reload that hangs on the disk must not stop the host from forking.
  static void before_fork() {
    held_ = mutex_.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(10));
  }
  static void in_parent() {
    if (held_) mutex_.unlock();
  }
  static void in_child() { held_ ? mutex_.unlock() : void(new (&mutex_) std::timed_mutex); }

  static inline std::timed_mutex mutex_;
  static inline thread_local bool held_ = false;
};

}  // namespace

/// A thread that does some work at once, and then four times a second.
class Operations::Ticker {
 public:
  explicit Ticker(std::function<void()> work) : work_(std::move(work)) {}

  /// Only the first call that succeeds counts. Throws as `std::thread` does.
  void start() {
    if (started_.load(std::memory_order_relaxed)) return;
    const std::lock_guard guard(mutex_);
    if (!started_) thread_ = start_quiet_thread([this] { run(); });
    started_ = true;
  }

  ~Ticker() {
    {
      const std::lock_guard guard(mutex_);
      stopping_ = true;
    }
    stopped_.notify_one();
    if (started_) thread_.join();
  }

 private:
  void run() {
    std::unique_lock lock(mutex_, std::defer_lock);
    for (bool last = false; !last; lock.unlock()) {
      try {
        work_();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next turn tries again.
      }
      lock.lock();
      last = stopped_.wait_for(lock, std::chrono::milliseconds(250), [&] { return stopping_; });
    }
  }

  std::function<void()> work_;
  std::mutex mutex_;
  std::condition_variable stopped_;
  std::atomic<bool> started_{false};
  bool stopping_ = false;
  std::thread thread_;
};

absl::StatusOr<std::unique_ptr<Operations>> Operations::open(const std::string& policy_path,
                                                             MakeStore make_store,
                                                             const http::FilterOptions& options) {
  auto operations = std::make_unique<Operations>(policy_path, options);
  if (absl::Status status = operations->start(make_store); !status.ok()) return status;
  return operations;
}

Operations::Operations(const std::string& policy_path, const http::FilterOptions& options)
    : options_(options), file_(policy_path, options.load) {
  ticker_.emplace();
  if (!options_.gate.clock) options_.gate.clock = std::make_shared<SystemClock>();
}

Operations::~Operations() {
  if (!gate_) return;
  ticker_.reset();
  gate_->store().flush_pending();
  if (metrics_) completes([&] { metrics_->sample(*gate_); });
  completes([&] { with_store_log([&](StoreLog& log) { log.finish(gate_->store()); }); });
}

template <typename Use>
void Operations::with_store_log(Use use) {
  if (!options_.on_log) return;
  ProcessLog& own = store_log_.get([&] { return std::make_shared<ProcessLog>(options_.on_log); });
  const std::lock_guard guard(own.mutex);
  use(own.log);
}

absl::Status Operations::start(MakeStore make_store) {
  if (options_.fall_back_to_last_policy && !options_.audit) {
    return absl::InvalidArgumentError("falling back to the last policy needs an audit folder");
  }
  auto policy = file_.load(options_.load.diagnostics, options_.gate.clock->now().monotonic);
  last_load_ = policy.status();
  if (!policy.ok() && options_.fall_back_to_last_policy) policy = load_last_policy();
  if (!policy.ok()) return last_load_;
  auto store = make_store();
  if (!store.ok()) return store.status();
  if (absl::Status status = open_observers(); !status.ok()) return status;

  gate_ = std::make_shared<Gate>(*std::move(policy), *std::move(store), options_.gate);
  needs_thread_ = options_.start_threads && (options_.watch_policy || metrics_ || options_.on_log);
  if (!last_load_.ok()) {
    // Not to the audit trail, where a CGI program would add a line for each request.
    if (metrics_) metrics_->on_reload_failure(last_load_);
    if (options_.on_reload) options_.on_reload(last_load_, {});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Policy>> Operations::load_last_policy() const {
  LoadOptions options = options_.load;
  options.diagnostics = nullptr;
  return load_policy(options_.audit->folder / AuditFolder::current_policy_link(), options);
}

absl::Status Operations::open_observers() {
  if (options_.metrics) {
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
  return absl::OkStatus();
}

void Operations::start_thread() noexcept try {
  const auto make = [this] {
    // Before the first request, so that the metrics know of this process if it is killed.
    if (metrics_) metrics_->sample(*gate_);
    return std::make_shared<Ticker>([this] { tick(); });
  };
  ticker_->get(make).start();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next request tries again.
}

void Operations::tick() {
  const Instant now = gate_->clock().now();
  gate_->store().upkeep(now);
  if (metrics_) metrics_->sample(*gate_);
  with_store_log([&](StoreLog& log) { log.update(gate_->store(), now.monotonic); });
  if (options_.watch_policy) reload_if_changed();
}

void Operations::upkeep() {
  options_.start_threads ? keep_running() : tick();
  // A remote store may have been opened with `upkeep=host`. A local one could block on its disk.
  CounterStore& store = gate_->store();
  if (options_.start_threads && (store.may_wait() || !needs_thread_)) {
    store.upkeep(gate_->clock().now());
  }
  // It counts what it loses.
  if (audit_ && !options_.audit->start_thread) audit_->flush().IgnoreError();
}

absl::StatusOr<std::string> Operations::metrics() {
  if (!metrics_) return absl::FailedPreconditionError("this filter was opened without metrics");
  keep_running();
  return metrics_->text(*gate_);
}

absl::Status Operations::load_and_replace(Diagnostics& diagnostics) {
  const auto policy = file_.load(&diagnostics, gate_->clock().now().monotonic);
  if (policy.ok()) gate_->replace_policy(*policy);
  return last_load_ = policy.status();
}

void Operations::report(const absl::Status& status, const Diagnostics& diagnostics) const {
  if (!status.ok()) {
    for (const auto& observer : gate_->core().services().observers)
      observer->on_reload_failure(status);
  }
  if (options_.on_reload) options_.on_reload(status, diagnostics);
}

absl::Status Operations::reload(Diagnostics* diagnostics) {
  Diagnostics own;
  Diagnostics& found = diagnostics != nullptr ? *diagnostics : own;
  std::unique_lock lock(ReloadLock::get());
  absl::Status status = load_and_replace(found);
  lock.unlock();
  report(status, found);
  return status;
}

void Operations::reload_if_changed() {
  std::unique_lock lock(ReloadLock::get());
  const FileStamps loaded = file_.stamps();
  lock.unlock();
  const FileStamps present = restamped(loaded);
  lock.lock();
  if (file_.stamps() != loaded || !file_.is_due(present, gate_->clock().now().monotonic)) return;

  const absl::Status before = last_load_;
  Diagnostics found;
  const absl::Status status = load_and_replace(found);
  lock.unlock();
  if (present != loaded || status != before) report(status, found);
}

}  // namespace tilegate::detail
