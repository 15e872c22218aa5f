#include "host/policy_file.hpp"

#include <malloc.h>
#include <sys/stat.h>

#include <system_error>
#include <utility>

#include "policy/files.hpp"

namespace tilegate::host {
namespace {

constexpr std::size_t kSizeInStamp = 2;

std::filesystem::path absolute_or_empty(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored);
}

}  // namespace

FileStamps::mapped_type stamp_of(const std::filesystem::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  // Unlike the mtime, the ctime cannot be set back by `cp -p` or rsync.
  return {static_cast<std::int64_t>(status.st_dev), static_cast<std::int64_t>(status.st_ino),
          status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

FileStamps refresh_stamps(FileStamps stamps) {
  for (auto& [path, stamp] : stamps) stamp = stamp_of(path);
  return stamps;
}

PolicyFile::PolicyFile(const std::string& path, LoadOptions options)
    : path_(path), absolute_path_(absolute_or_empty(path)), options_(std::move(options)) {}

absl::StatusOr<std::shared_ptr<const Policy>> PolicyFile::load(Diagnostics* diagnostics,
                                                               Micros now) {
  // Messages name the file as it was given, unless the host has changed its directory since.
  if (absolute_or_empty(path_) != absolute_path_) path_ = absolute_path_;
  options_.diagnostics = diagnostics;
  FileStamps stamps;
  auto policy = policy_file::load(path_, options_, [&](const std::filesystem::path& file) {
    stamps.emplace(absolute_or_empty(file), stamp_of(file));
  });
  seen_ = loaded_ = std::move(stamps);
  failed_at_ = policy.ok() ? std::nullopt : std::optional(now);
  return_free_memory();
  return policy;
}

void PolicyFile::return_free_memory() const {
#ifdef __GLIBC__
  constexpr std::int64_t kLargePolicy = 1 << 20;
  std::int64_t bytes = 0;
  for (const auto& [path, stamp] : loaded_) bytes += stamp[kSizeInStamp];
  if (bytes >= kLargePolicy) malloc_trim(0);
#endif
}

bool PolicyFile::is_due(const FileStamps& present, Micros now) {
  if (present != seen_) {
    seen_ = present;
    seen_since_ = now;
  }
  if (present != loaded_) return now - seen_since_ >= kDebounce;
  return failed_at_ && now - *failed_at_ >= kRetryInterval;
}

}  // namespace tilegate::host
