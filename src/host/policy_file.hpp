#pragma once

// A policy's file with those that it includes, and whether any has changed since it was read.

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tilegate/policy/load.hpp"

namespace tilegate::host {

/// What `stat` returns for each file, by its absolute path. Links are followed, so a link that is
/// pointed elsewhere counts as a change. Unlike inotify, polling works on every file system.
using FileStamps = std::map<std::filesystem::path, std::array<std::int64_t, 5>>;

/// All zero for a missing file, and for a pipe, which cannot be read twice. Blocks on the disk.
FileStamps::mapped_type stamp_of(const std::filesystem::path& path);
/// Returns the current stamps of the same files. Blocks on the disk.
FileStamps refresh_stamps(FileStamps stamps);

/// Not thread-safe.
class PolicyFile {
 public:
  /// How long files must stay unchanged before they are read: a half-written policy may be valid.
  static constexpr Micros kDebounce = kSecond / 2;
  /// How often a failed load is tried again, since the cause may not have been in the files.
  static constexpr Micros kRetryInterval = 30 * kSecond;

  PolicyFile(const std::string& path, LoadOptions options);

  /// Blocks on the disk. `now` is monotonic.
  absl::StatusOr<std::shared_ptr<const Policy>> load(Diagnostics* diagnostics, Micros now);

  /// The files that the last load tried to read, as they were just before it read them.
  const FileStamps& stamps() const { return loaded_; }

  /// Whether to load again, given `refresh_stamps(stamps())`.
  bool is_due(const FileStamps& present, Micros now);

  /// Gives the system back what loading or freeing a large policy has left unused. The allocator
  /// would keep it, in every worker.
  void return_free_memory() const;

 private:
  std::filesystem::path path_;
  std::filesystem::path absolute_path_;
  LoadOptions options_;
  FileStamps loaded_;
  FileStamps seen_;
  Micros seen_since_ = 0;
  std::optional<Micros> failed_at_;
};

}  // namespace tilegate::host
