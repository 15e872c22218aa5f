#pragma once

// What a filter that was opened from a file does beside deciding: reloads, metrics and audit.

#include <absl/status/statusor.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "observe/policy_file.hpp"
#include "observe/store_log.hpp"
#include "store/process.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::detail {

/// Thread-safe. `http::Filter` documents its calls.
class Operations {
 public:
  static absl::StatusOr<std::unique_ptr<Operations>> open(const std::string& policy_path,
                                                          MakeStore make_store,
                                                          const http::FilterOptions& options);

  Operations(const std::string& policy_path, const http::FilterOptions& options);
  ~Operations();

  const std::shared_ptr<Gate>& gate() const { return gate_; }

  /// Starts this process's thread, if one is needed and not yet running. Never blocks.
  void keep_running() noexcept {
    if (needs_thread_) start_thread();
  }

  absl::Status reload(Diagnostics* diagnostics);
  void upkeep();
  absl::StatusOr<std::string> metrics();

 private:
  class Ticker;
  struct ProcessLog {
    explicit ProcessLog(LogSink sink) : log(std::move(sink)) {}
    std::mutex mutex;
    StoreLog log;
  };

  template <typename Use>
  void with_store_log(Use use);
  absl::Status start(MakeStore make_store);
  absl::Status open_observers();
  absl::StatusOr<std::shared_ptr<const Policy>> load_last_policy() const;
  void start_thread() noexcept;
  void tick();
  void reload_if_changed();
  absl::Status load_and_replace(Diagnostics& diagnostics);
  void report(const absl::Status& status, const Diagnostics& diagnostics) const;

  http::FilterOptions options_;
  PolicyFile file_;         // Guarded by the lock that all reloads share.
  absl::Status last_load_;  // Likewise.
  std::shared_ptr<Metrics> metrics_;
  std::shared_ptr<AuditLog> audit_;
  std::shared_ptr<Gate> gate_;
  bool needs_thread_ = false;
  PerProcess<ProcessLog> store_log_;
  std::optional<PerProcess<Ticker>> ticker_;
};

}  // namespace tilegate::detail
