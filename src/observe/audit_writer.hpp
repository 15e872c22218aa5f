#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "observe/audit_budget.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_queue.hpp"
#include "store/background_task.hpp"
#include "tilegate/observe/audit_log.hpp"

namespace tilegate::detail {

/// Runs `write`, and turns a lack of memory into its status.
template <typename Write>
absl::Status status_of(Write write) noexcept try {
  return write();
} catch (const std::exception& error) {
  return absl::ResourceExhaustedError(error.what());
}

/// Takes one process's refusals to the disk, and accounts for those that do not get there.
/// Thread-safe. If the disk hangs while it closes, its thread keeps it alive.
class AuditWriter : public std::enable_shared_from_this<AuditWriter> {
 public:
  AuditWriter(AuditFolder folder, AuditOptions options);

  /// Never waits for the disk.
  void add(const Decision& decision, const Caller& caller, const MapRequest* request) noexcept;
  void note_loss(std::uint64_t count, std::string_view cause) noexcept;
  std::uint64_t lost() const { return lost_; }

  /// Writes the whole records and, if asked to, the folds, the summaries and the losses.
  absl::Status flush(bool with_counts = true) noexcept;

  /// Writes what is left and ends the thread.
  void close();

 private:
  /// What is to be appended to one file.
  struct Lines {
    std::string text;
    std::vector<const AuditedRefusal*> refusals;
  };
  using Files = std::map<std::filesystem::path, Lines>;

  Deadline run();
  absl::Status write_records(const AuditedRefusals& refusals)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(writing_);
  /// Adds the refusal's line, unless the budget or the time for closing is used up.
  bool add_line(const AuditedRefusal& refusal, Files& files)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(writing_);
  absl::Status write_summaries();
  /// Notes that `count` refusals have reached the disk, or else are lost.
  void account_for(std::uint64_t count, const absl::Status& written) noexcept;
  bool is_out_of_time() const { return SteadyClock::now() > records_until_.load(); }
  absl::Status report_losses();

  const AuditFolder folder_;
  const AuditOptions options_;
  std::atomic<std::uint64_t> lost_{0};
  std::atomic<std::uint64_t> unwritten_{0};  // Events in the queue, or on their way to the disk.
  /// Closing sets it. After it, what is left is only counted, which takes a slow disk one write.
  std::atomic<Deadline> records_until_{Deadline::max()};

  std::atomic<std::uint64_t> reported_{0};  // The losses that the trail has a record of.
  Deadline folds_due_;                      // Only for the thread.

  Mutex writing_ ABSL_ACQUIRED_BEFORE(mutex_);  // Held while on the disk.
  AuditBudget budget_ ABSL_GUARDED_BY(writing_);

  Mutex mutex_;  // Never held while on the disk.
  AuditQueue queue_ ABSL_GUARDED_BY(mutex_);
  InlineText<UINT8_MAX> cause_ ABSL_GUARDED_BY(mutex_);  // Of the last loss.

  BackgroundTask task_;
};

}  // namespace tilegate::detail
