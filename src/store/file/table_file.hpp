#pragma once

#include <absl/status/status.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "store/file/file_store.hpp"
#include "store/file/format.hpp"

namespace tilegate::detail {

/// A store file, mapped: its creation, checks, recovery and growth.
class TableFile {
 public:
  explicit TableFile(std::string path) : path_(std::move(path)) {}
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;
  ~TableFile();

  /// Called once. A file that it refuses is left as it was.
  absl::Status open(const FileStoreOptions& options);

  FileHead& head() const { return *static_cast<FileHead*>(mapping_); }
  Block* blocks() const {
    return reinterpret_cast<Block*>(static_cast<char*>(mapping_) + kBlocksOffset);
  }

  /// Writes what has changed to the disk, and waits for it.
  bool sync() const;

 private:
  using Capacities = std::array<std::uint64_t, 2>;

  absl::Status failure(std::string_view action, int error) const;
  absl::Status refusal(std::string_view cause) const;

  bool set_lock(off_t byte, short type) const;
  absl::Status wait_for_turn() const;
  absl::Status prepare(const FileStoreOptions& options);
  absl::StatusOr<bool> is_ready() const;
  absl::Status create(const FileStoreOptions& options, const Boot& boot);
  absl::Status check_table() const;
  absl::Status recover(const Boot& boot, bool alone);
  absl::Status grow(const Capacities& wanted);

  template <typename Visit>
  void for_each_shard(Visit visit) const;

  const std::string path_;
  int descriptor_ = -1;
  struct stat status_ = {};
  void* mapping_ = nullptr;
};

}  // namespace tilegate::detail
