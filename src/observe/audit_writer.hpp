#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "observe/audit_budget.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_queue.hpp"
#include "tilegate/observe/audit_log.hpp"

namespace tilegate::detail {

/// Takes one process's refusals to the disk, and accounts for those that do not get there.
/// Thread-safe. Its thread shares it, since a disk that hangs may outlast the log.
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
  using SteadyTime = std::chrono::steady_clock::time_point;

  /// What is to be appended to one file.
  struct Lines {
    std::string text;
    std::vector<const AuditedRefusal*> refusals;
  };
  using Files = std::map<std::filesystem::path, Lines>;

  void run();
  absl::Status write_records(const AuditedRefusals& refusals);
  /// Adds the refusal's line, unless the budget or the time for closing is used up.
  bool add_line(const AuditedRefusal& refusal, Files& files);
  void summarise(const AuditedRefusal& refusal);
  absl::Status write_summaries();
  /// Notes that `count` refusals have reached the disk, or else are lost.
  void account_for(std::uint64_t count, const absl::Status& written) noexcept;
  bool is_out_of_time() const { return std::chrono::steady_clock::now() > records_until_.load(); }
  absl::Status report_losses();

  const AuditFolder folder_;
  const AuditOptions options_;
  std::atomic<std::uint64_t> lost_{0};
  std::atomic<std::uint64_t> unwritten_{0};  // Events in the queue, or on their way to the disk.
  /// Closing sets it. After it, what is left is only counted, which takes a slow disk one write.
  std::atomic<SteadyTime> records_until_{SteadyTime::max()};

  std::mutex writing_;                      // Taken before `mutex_`, and held while on the disk.
  std::atomic<std::uint64_t> reported_{0};  // The losses that the trail itself tells of.
  AuditBudget budget_;                      // Guarded by `writing_`.

  std::mutex mutex_;  // Guards the rest. Never held while on the disk.
  std::condition_variable changed_;
  AuditQueue queue_;
  InlineText<UINT8_MAX> cause_;  // Of the last loss.
  std::thread thread_;
  bool closing_ = false;
  bool ended_ = false;
};

}  // namespace tilegate::detail
