#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <memory>
#include <string>

#include "host/policy_file.hpp"
#include "host/reload_lock.hpp"
#include "store/log_queue.hpp"
#include "store/process.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/observe/usage_history.hpp"

namespace tilegate::host {

/// The queue of a filter whose options name none.
std::shared_ptr<Queue> make_queue(const CounterStore& store, std::shared_ptr<const Clock> clock,
                                  const http::FilterOptions& options);

/// Opens a filter's gate from a policy file, reloads it, runs its upkeep and shuts it down.
/// Thread-safe. `http::Filter` documents the calls.
class Lifecycle {
 public:
  Lifecycle(const std::string& policy_path, const http::FilterOptions& options);
  ~Lifecycle();

  /// Call it once, before other threads can see this object. If it fails, call nothing else.
  absl::Status open(detail::MakeStore make_store) ABSL_NO_THREAD_SAFETY_ANALYSIS;

  const std::shared_ptr<Gate>& gate() const { return gate_; }
  const std::shared_ptr<Queue>& queue() const { return options_.queue; }

  /// Starts this process's thread, if one is needed and not yet running. Never blocks.
  void ensure_thread() noexcept {
    if (needs_thread_) start_thread();
  }

  absl::Status reload(Diagnostics* diagnostics);
  void upkeep();
  absl::StatusOr<std::string> metrics();

 private:
  struct ProcessState;

  ProcessState& this_process();
  absl::Status open_observers(const CounterStore& store);
  absl::StatusOr<std::shared_ptr<const Policy>> load_last_policy() const;
  void start_thread() noexcept;
  void tick();
  void log_waiting();
  void free_replaced_policy();
  void reload_if_changed();
  /// Reads the policy file, and puts a good policy in force if the gate is open.
  absl::StatusOr<std::shared_ptr<const Policy>> load(Diagnostics* diagnostics)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(reload_mutex);
  void report_reload(const absl::Status& status, const Diagnostics& diagnostics) const;
  void notify_host(const absl::Status& reload, const Diagnostics& diagnostics) const;
  void log_warnings(const Diagnostics& diagnostics) const;

  http::FilterOptions options_;
  PolicyFile file_ ABSL_GUARDED_BY(reload_mutex);
  absl::Status last_load_ ABSL_GUARDED_BY(reload_mutex);
  std::shared_ptr<Metrics> metrics_;
  std::shared_ptr<AuditLog> audit_;
  std::shared_ptr<UsageHistory> history_;
  std::shared_ptr<Gate> gate_;
  bool needs_thread_ = false;
  bool owns_queue_ = false;
  std::atomic<bool> holds_replaced_policy_{false};
  /// What the gate has said during a request, when the host's log must not be called. The gate may
  /// outlive this.
  const std::shared_ptr<detail::PerProcess<detail::LogQueue>> gate_log_ =
      std::make_shared<detail::PerProcess<detail::LogQueue>>();
  detail::PerProcess<ProcessState> process_;
};

}  // namespace tilegate::host
