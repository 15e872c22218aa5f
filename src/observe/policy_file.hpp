#pragma once

// A policy's file with those that it includes, and whether any has changed since it was read.

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "tilegate/policy/load.hpp"

namespace tilegate::detail {

/// What `stat` says of each file, by its absolute path. Links are followed, so a swapped one shows.
/// Asking again works on every file system and in every process, which inotify does not.
using FileStamps = std::map<std::filesystem::path, std::array<std::int64_t, 5>>;

/// The same files as they are now. Blocks on the disk.
FileStamps restamped(FileStamps stamps);

/// Not thread-safe.
class PolicyFile {
 public:
  /// How long changed files must rest before they are read. Half a policy may well be valid.
  static constexpr Micros kRest = kSecond / 2;
  /// How often a load that failed is tried again, for its cause may not have been in the files.
  static constexpr Micros kRetryPause = 30 * kSecond;

  PolicyFile(const std::string& path, LoadOptions options);

  /// Blocks on the disk. `now` is monotonic.
  absl::StatusOr<std::shared_ptr<const Policy>> load(Diagnostics* diagnostics, Micros now);

  /// Of the files that the last load read or missed, from before it did.
  const FileStamps& stamps() const { return loaded_; }

  /// Whether to load again, given `restamped(stamps())`.
  bool is_due(const FileStamps& present, Micros now);

 private:
  std::filesystem::path path_;
  std::filesystem::path absolute_path_;
  LoadOptions options_;
  FileStamps loaded_;
  FileStamps seen_;
  Micros seen_since_ = 0;
  std::optional<Micros> failed_at_;
};

}  // namespace tilegate::detail
