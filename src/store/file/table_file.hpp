#pragma once

#include <absl/status/statusor.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "store/descriptor.hpp"
#include "store/file/format.hpp"
#include "store/file/options.hpp"
#include "store/mapping.hpp"

namespace tilegate::detail {

/// The table of a store file in this process's memory, as large as it was when it was mapped.
class TableMapping {
 public:
  TableMapping(int descriptor, const Partitions& partitions);

  /// If not, `errno` says why.
  bool is_mapped() const { return mapping_ != nullptr; }
  FileHead& head() const { return *static_cast<FileHead*>(mapping_.get()); }
  TableView<ProcessGuard> view() const;
  /// Whether the file has grown since.
  bool is_outgrown() const;

 private:
  Partitions partitions_{};
  Mapping mapping_;
};

/// A store file: its creation, checks, recovery and growth.
class TableFile {
 public:
  /// What its path names now.
  enum class Place : std::uint8_t {
    same,
    moved,     ///< Nothing, but the file exists under another name.
    deleted,   ///< Nothing.
    replaced,  ///< Another file.
  };

  explicit TableFile(std::string path) : path_(std::move(path)) {}

  /// Called once. A file that it refuses is left as it was.
  absl::Status open(const FileStoreOptions& options);

  // The rest needs an open file, and is thread-safe.

  FileHead& head() const { return *static_cast<FileHead*>(mapping_.get()); }
  const std::string& absolute_path() const { return absolute_path_; }
  const struct stat& status_at_opening() const { return status_; }
  Place place() const;

  /// Does not wait for the disk. Fails if there is no address space.
  absl::StatusOr<std::unique_ptr<TableMapping>> map_table() const;

  /// Raises the capacity for consumers and channels, unless another thread or process is opening or
  /// growing the file. Blocks on the disk.
  absl::Status try_to_grow(std::uint64_t capacity);

  /// Writes what has changed to the disk, and waits for it.
  bool sync() const;

 private:
  using Capacities = std::array<std::uint64_t, 2>;

  absl::Status failure(std::string_view action, int error) const;
  absl::Status refusal(std::string_view cause) const;

  bool set_lock(off_t byte, short type, int command = F_OFD_SETLK) const;
  absl::Status lock_for_opening() const;
  absl::Status prepare(const FileStoreOptions& options);
  absl::StatusOr<bool> is_ready() const;
  absl::Status create(const FileStoreOptions& options, const Boot& boot);
  absl::Status check_table() const;
  absl::Status recover(const Boot& boot, bool alone);
  absl::Status grow(const Capacities& wanted);

  const std::string path_;
  std::string absolute_path_;  // A daemon changes its folder after it has opened the file.
  Descriptor descriptor_;
  struct stat status_ = {};
  Mapping mapping_;  // Of the head alone.
};

}  // namespace tilegate::detail
