#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "store/background_task.hpp"
#include "store/file/file_store.hpp"
#include "store/log_queue.hpp"

namespace tilegate::detail {

/// What each process does for a store file in the background: writing it to the disk, growing it,
/// and noticing that it was deleted or replaced. Thread-safe.
class FileStore::Maintenance {
 public:
  /// The share of a shard that may be taken before the file grows.
  static constexpr double kMaxLoad = 0.65;

  explicit Maintenance(FileStore& store);

  /// Starts a thread that calls `check_and_grow` and syncs the file, if the host allows one.
  void start() noexcept { task_.schedule(next_run()); }
  bool has_thread() const { return task_.has_thread(); }
  /// Ends the thread, and does what a short-lived process would otherwise never get to.
  void close() noexcept;

  /// Checks the path, and grows the file if it is crowded. Blocks on the disk.
  void check_and_grow(Instant now);
  /// Does nothing if another thread is checking. Blocks on the disk only if the file was replaced.
  void check_path();

  // These two neither block nor allocate.
  void note_full(const MappedTable& table) { full_table_ = &table; }
  void note_stall(const MappedTable& table) {
    if (stalled_holder_ == 0) stalled_holder_ = table.stalled_holder();
  }

  std::uint64_t unknown_units() const { return unknown_units_; }
  void log(LogLevel level, std::string line) { log_.add(level, std::move(line)); }
  void write_log(const LogSink& sink);

 private:
  Deadline next_run() const;
  bool sync_if_due();
  void grow_if_needed(Instant now);
  void count_bills_as_unknown(const MappedTable& table);
  void follow_replacement(const Version& version);

  FileStore& store_;
  LogQueue log_;
  std::atomic<const MappedTable*> full_table_{nullptr};
  std::atomic<pid_t> stalled_holder_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
  std::atomic<std::uint32_t> next_shard_{0};

  Mutex checking_;
  const TableFile* lost_file_ ABSL_GUARDED_BY(checking_) = nullptr;  // Logged and counted already.
  const MappedTable* to_recount_ ABSL_GUARDED_BY(checking_) = nullptr;
  Deadline recount_at_ ABSL_GUARDED_BY(checking_);

  BackgroundTask task_;
};

}  // namespace tilegate::detail
