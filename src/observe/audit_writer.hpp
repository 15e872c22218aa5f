#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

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

  absl::Status flush(bool with_folds = true) noexcept;

  /// Writes what is left and ends the thread.
  void close();

 private:
  void run();
  absl::Status write(const AuditBatch& batch);
  absl::Status report_losses();

  const AuditFolder folder_;
  const AuditOptions options_;
  std::atomic<std::uint64_t> lost_{0};
  std::atomic<std::uint64_t> unwritten_{0};  // Events in the queue, or on their way to the disk.

  std::mutex writing_;                      // Taken before `mutex_`, and held while on the disk.
  std::atomic<std::uint64_t> reported_{0};  // The losses that the trail itself tells of.

  std::mutex mutex_;  // Guards the rest. Never held while on the disk.
  std::condition_variable changed_;
  AuditQueue queue_;
  InlineText<UINT8_MAX> cause_;  // Of the last loss.
  std::thread thread_;
  bool closing_ = false;
  bool ended_ = false;
};

}  // namespace tilegate::detail
