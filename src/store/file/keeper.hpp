#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "store/file/file_store.hpp"
#include "store/log_queue.hpp"

namespace tilegate::detail {

/// One process's share of the care for a store file: writing it to the disk, growing it, and
/// noticing that it was deleted or replaced. Thread-safe.
class FileStore::Keeper {
 public:
  /// The share of a shard that may be taken before the file grows.
  static constexpr double kCrowded = 0.65;

  explicit Keeper(FileStore& store) : store_(store) {}
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  /// Starts a thread that calls `look_after` and syncs the file, if the host allows one.
  void start() noexcept;
  bool has_thread() const { return has_thread_; }

  /// Checks the path, and grows the file if it is crowded. Blocks on the disk.
  void look_after(Instant now);
  /// Unless another thread is at it. Blocks on the disk only if the file was replaced.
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
  void run();
  bool sync_if_due();
  void grow_if_crowded(Instant now);
  void disown_bills(const MappedTable& table);
  void follow_replacement(const Version& version);

  FileStore& store_;
  LogQueue log_;
  std::atomic<const MappedTable*> full_table_{nullptr};
  std::atomic<pid_t> stalled_holder_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
  std::atomic<std::uint32_t> next_shard_{0};

  std::mutex checking_;  // Guards the next three.
  const TableFile* disowned_ = nullptr;
  const MappedTable* to_recount_ = nullptr;
  std::chrono::steady_clock::time_point recount_at_;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::atomic<bool> has_thread_{false};
  std::thread thread_;
};

}  // namespace tilegate::detail
