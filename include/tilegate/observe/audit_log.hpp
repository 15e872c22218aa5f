#pragma once

// The audit trail. Needs `tilegate::tilegate`; docs/reference/audit.md describes the files.

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tilegate/observe/metrics.hpp"
#include "tilegate/observe/observer.hpp"

namespace tilegate {

/// Members may be added at the end.
struct AuditOptions {
  /// Made if it is absent. Any number of processes may share it, if they run the same policy file.
  std::string folder = {};
  /// How many records may wait for the disk, and as many folds, at 3 to 20 kB each. Past that a
  /// refusal is only counted, in a summary. A crash loses those that wait, uncounted.
  std::size_t max_waiting = 2048;
  /// Whether a process starts a thread to write, at its first refusal. If not, the host calls
  /// `flush` about once a second.
  bool start_thread = true;
  /// Counts the losses too. `http::Filter` passes its own.
  std::shared_ptr<Metrics> metrics = {};
};

/// An observer that appends refusals and changes of policy to JSON Lines files.
///
/// Thread-safe. A request never waits for the disk; loading a policy does. A forked child leaves
/// what waited in its parent to the parent.
class AuditLog final : public Observer {
 public:
  /// Blocks on the disk. Fails if the folder cannot be made or written to, but not for a full disk.
  static absl::StatusOr<std::shared_ptr<AuditLog>> open(AuditOptions options);

  /// Writes what waits. Where a thread does that, gives it two seconds at most.
  ~AuditLog() override;

  /// Writes what waits in this process. Blocks on the disk. Fails with the cause of a loss.
  absl::Status flush();

  /// How many events this process could not record. Never blocks.
  std::uint64_t lost() const;

  void on_refusal(const Decision& decision, const Caller& caller,
                  const MapRequest* request) noexcept override;
  bool needs_on_finish() const noexcept override { return false; }
  void on_policy(const Policy& policy) noexcept override;
  void on_reload_failure(const absl::Status& errors) noexcept override;

 private:
  struct State;
  explicit AuditLog(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tilegate
