#include "observe/audit_folder.hpp"

#include <absl/time/time.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "observe/audit_record.hpp"
#include "policy/write.hpp"
#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPolicies = "policies";
constexpr const char* kCurrentPolicy = "current";
constexpr std::size_t kLongestWholeId = 200;

void take_after(const Descriptor& parent, const Descriptor& made, mode_t kept_bits) {
  struct stat model = {};
  if (!made || fstat(parent.get(), &model) != 0) return;
  // Where the file system has no owners or modes, what was made serves as it is.
  if (geteuid() == 0 && fchown(made.get(), model.st_uid, model.st_gid) != 0) return;
  fchmod(made.get(), model.st_mode & kept_bits);
}

Descriptor open_for_append(const Descriptor& folder, const char* name) {
  constexpr int kFlags = O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY;
  Descriptor made(openat(folder.get(), name, kFlags | O_CREAT | O_EXCL, 0660));
  take_after(folder, made, 0666);
  if (made || errno != EEXIST) return made;
  return Descriptor(openat(folder.get(), name, kFlags));
}

std::string temporary_name() {
  std::random_device random;
  return fmt::format(".new-{:08x}{:08x}", random(), random());
}

std::string as_file_name(std::string_view consumer_id) {
  const std::string_view first = consumer_id.substr(0, 1);
  return percent_encode_but(first, "_") +
         percent_encode_but(consumer_id.substr(first.size()), "_.-@");
}

}  // namespace

fs::path AuditFolder::partition_of(std::string_view consumer_id) {
  constexpr std::size_t kKeptBeforeDigest = 150;
  if (consumer_id.empty()) return kAnonymous;
  std::string name = as_file_name(consumer_id);
  if (name.size() > kLongestWholeId) {
    const auto sha256 = digest_api_key(consumer_id);
    name = fmt::format("{}~{:02x}", name.substr(0, kKeptBeforeDigest), fmt::join(sha256, ""));
  }
  return fs::path(kTenants) / name;
}

fs::path AuditFolder::former_partition_of(std::string_view consumer_id) {
  const std::string name = as_file_name(consumer_id);
  if (name.size() <= kLongestWholeId) return partition_of(consumer_id);
  return fs::path(kTenants) / fmt::format("{}~{:016x}", name.substr(0, kLongestWholeId),
                                          Key::of(KeyKind::consumer, consumer_id).low);
}

std::string AuditFolder::day_file(Micros time) {
  return absl::FormatTime("%Y-%m-%d.jsonl", absl::FromUnixMicros(time), absl::UTCTimeZone());
}

fs::path AuditFolder::system_file(Micros time) { return fs::path(kSystem) / day_file(time); }

fs::path AuditFolder::policy_file(std::string_view version) {
  return fs::path(kPolicies) / fmt::format("{}.json", version);
}

fs::path AuditFolder::current_policy_link() { return fs::path(kPolicies) / kCurrentPolicy; }

absl::StatusOr<AuditFolder> AuditFolder::open(const std::string& path) {
  if (path.empty()) return absl::InvalidArgumentError("the audit folder has no name");
  std::error_code error;
  AuditFolder folder(fs::absolute(path, error));  // A daemon may change its directory later.
  if (error) return file_failure("find the audit folder", path, error.value());
  if (!folder.make()) {
    if (errno == ENOSPC || errno == EDQUOT) return folder;
    return file_failure("make the audit folder", path);
  }
  if (faccessat(AT_FDCWD, (folder.path_ / "").c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    return file_failure("write to the audit folder", path);
  }
  return folder;
}

bool AuditFolder::make() const {
  std::error_code reported_by_mkdir;
  fs::create_directories((path_ / "").parent_path().parent_path(), reported_by_mkdir);
  return mkdir(path_.c_str(), 0770) == 0 || errno == EEXIST;
}

Descriptor AuditFolder::enter(const fs::path& folder) const {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  Descriptor level(::open(path_.c_str(), kFlags));
  if (!level && errno == ENOENT && make()) level = Descriptor(::open(path_.c_str(), kFlags));
  for (const fs::path& name : folder) {
    if (!level) break;
    const bool is_new = mkdirat(level.get(), name.c_str(), 0770) == 0;
    if (!is_new && errno != EEXIST) return Descriptor();
    Descriptor next(openat(level.get(), name.c_str(), kFlags | O_NOFOLLOW));
    if (is_new) take_after(level, next, S_ISGID | 0777);
    level = std::move(next);
  }
  return level;
}

bool AuditFolder::has(const fs::path& file) const {
  return access((path_ / file).c_str(), F_OK) == 0;
}

absl::Status AuditFolder::append(const fs::path& file, std::string_view lines, bool durable) const {
  const auto failure = [&](int error) {
    return file_failure("write to", (path_ / file).native(), error);
  };
  const Descriptor folder = enter(file.parent_path());
  if (!folder) return failure(errno);
  const Descriptor open = open_for_append(folder, file.filename().c_str());
  if (!open) return failure(errno);

  const FileLock lock(open);
  const off_t size = lseek(open.get(), 0, SEEK_END);
  // A line that a crash cut short must not take the next one with it.
  char last = '\n';
  const bool is_torn = size > 0 && pread(open.get(), &last, 1, size - 1) == 1 && last != '\n';
  if (write_whole(open, is_torn ? "\n" : "") && write_whole(open, lines) &&
      (!durable || fdatasync(open.get()) == 0)) {
    return absl::OkStatus();
  }
  const int error = errno;
  // Without the lock, another process's lines may follow these.
  [[maybe_unused]] const bool undone = lock.held() && ftruncate(open.get(), size) == 0;
  return failure(error);
}

absl::Status AuditFolder::keep_policy(const Policy& policy) const {
  if (has(policy_file(policy.version()))) return absl::OkStatus();
  const fs::path file = path_ / policy_file(policy.version());
  const Descriptor folder = enter(kPolicies);
  if (!folder) return file_failure("write", file.native());
  const std::string draft = temporary_name();
  const Descriptor open = open_for_append(folder, draft.c_str());
  if (open && write_whole(open, policy_file::write_policy(policy.definition())) &&
      fdatasync(open.get()) == 0 &&
      renameat(folder.get(), draft.c_str(), folder.get(), file.filename().c_str()) == 0) {
    return absl::OkStatus();
  }
  const int error = errno;
  unlinkat(folder.get(), draft.c_str(), 0);
  return file_failure("write", file.native(), error);
}

std::string AuditFolder::current_version(const fs::path& folder) {
  std::error_code none_yet;
  return fs::read_symlink(folder / current_policy_link(), none_yet).stem();
}

absl::Status AuditFolder::record_policy(const Policy& policy, Micros time) const {
  if (absl::Status kept = keep_policy(policy); !kept.ok()) return kept;
  if (current_version(path_) == policy.version()) return absl::OkStatus();

  const fs::path link = path_ / current_policy_link();
  const Descriptor folder = enter(kPolicies);
  if (!folder) return file_failure("write", link.native());
  const FileLock lock(folder);
  const std::string previous = current_version(path_);
  if (previous == policy.version()) return absl::OkStatus();
  absl::Status appended = append(system_file(time), policy_line(time, policy.version(), previous));
  if (!appended.ok()) return appended;

  const std::string draft = temporary_name();
  if (symlinkat(policy_file(policy.version()).filename().c_str(), folder.get(), draft.c_str()) !=
          0 ||
      renameat(folder.get(), draft.c_str(), folder.get(), kCurrentPolicy) != 0) {
    return file_failure("write", link.native());
  }
  return absl::OkStatus();
}

}  // namespace tilegate::detail
