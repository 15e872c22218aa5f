// Each period has up to 256 files, and each consumer's rows are in one of them. Processes append to
// a file under its lock, and the one that finds it doubled replaces it by its sums.

#include "store/history/file_history.hpp"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "store/descriptor.hpp"
#include "store/history/log_lines.hpp"
#include "store/history/row_text.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/limits/key.hpp"

namespace tilegate::detail {
namespace {

constexpr const char* kHistoryVersion = "v1";
constexpr std::uint64_t kHistoryFiles = 256;
/// The first line of a compacted file is this and the size of the rest.
constexpr std::string_view kCompactedHeader = "#compacted ";
/// What a file may grow by in any case, so that a small one is not compacted at every write.
constexpr off_t kCompactionSlack = 32 * 1024;
constexpr int kHistoryFileFlags = O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK;

std::string history_file_name(Month period, std::uint64_t number) {
  return fmt::format("{}.{:02x}", period_text(period), number);
}

std::string history_file_name(Month period, std::string_view consumer) {
  return history_file_name(period, Key::of(KeyKind::consumer, consumer).high % kHistoryFiles);
}

std::optional<std::string> read_to_end(const Descriptor& file) {
  constexpr std::size_t kStep = 256 * 1024;
  for (std::string text;;) {
    const std::size_t size = text.size();
    text.resize(size + kStep);
    const ssize_t got = pread(file.get(), &text[size], kStep, static_cast<off_t>(size));
    if (got < 0 && errno != EINTR) return std::nullopt;
    text.resize(size + static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    if (got == 0) return text;
  }
}

/// Of the whole lines that begin with `prefix`. The last line may still be being written.
LineSums sum_of_lines(std::string_view text, std::string_view prefix) {
  LineSums sums;
  text = text.substr(0, text.rfind('\n') + 1);
  while (!text.empty()) {
    const std::string_view line = take_until(text, '\n');
    if (starts_with(line, prefix)) sums.add(line);
  }
  return sums;
}

/// The folder of one version's files.
class HistoryFolder {
 public:
  HistoryFolder(const Descriptor& folder, const std::string& path)
      : folder_(folder.get()), path_(path) {}

  /// Appends all of the lines, or none.
  absl::Status append(const std::string& name, Month period, std::string_view lines) const {
    // Other processes may replace the file any number of times while this one waits for its lock.
    const auto deadline = FileLock::Clock::now() + FileLock::kLongestWait;
    do {
      const Descriptor file = open_or_create(name, period);
      if (!file) return failure("open", name);
      const FileLock lock(file, deadline);
      struct stat status = {};
      if (!lock.held()) break;
      if (fstat(file.get(), &status) != 0) return failure("examine", name);
      if (status.st_nlink == 0) continue;
      if (!append_lines(file, status.st_size, lines)) return failure("write to", name);
      const off_t size = status.st_size + static_cast<off_t>(lines.size());
      if (size > 2 * compacted_size(file) + kCompactionSlack) compact(file, name);
      return absl::OkStatus();
    } while (FileLock::Clock::now() < deadline);
    return absl::UnavailableError(fmt::format("another process holds {}/{}", path_, name));
  }

  absl::Status read(const std::string& name, Month period, std::string_view prefix,
                    HistoryStore::Visit visit) const {
    const Descriptor file(openat(folder_, name.c_str(), O_RDONLY | kHistoryFileFlags));
    if (!file) return errno == ENOENT ? absl::OkStatus() : failure("open", name);
    const std::optional<std::string> text = read_to_end(file);
    if (!text) return failure("read", name);
    sum_of_lines(*text, prefix).visit_rows(period, visit);
    return absl::OkStatus();
  }

 private:
  absl::Status failure(std::string_view action, const std::string& name, int error = errno) const {
    return file_failure(action, fmt::format("{}/{}", path_, name), error);
  }

  Descriptor create(const std::string& name) const {
    Descriptor made(openat(folder_, name.c_str(),
                           O_RDWR | O_APPEND | O_CREAT | O_EXCL | kHistoryFileFlags, 0666));
    if (made) fchmod(made.get(), 0666);  // Whatever the umask is.
    return made;
  }

  Descriptor open_or_create(const std::string& name, Month period) const {
    Descriptor made = create(name);
    if (made) remove_expired(period);
    if (made || errno != EEXIST) return made;
    return Descriptor(openat(folder_, name.c_str(), O_RDWR | O_APPEND | kHistoryFileFlags));
  }

  static bool append_lines(const Descriptor& file, off_t size, std::string_view lines) {
    char last = '\n';
    const bool is_torn = size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';
    if (write_whole(file, is_torn ? kEndOfTornLine : "") && write_whole(file, lines)) return true;
    const int error = errno;
    // If some of the lines have to stay, none may be written again.
    const bool is_undone =
        ftruncate(file.get(), size) == 0 || lseek(file.get(), 0, SEEK_END) == size;
    errno = error;
    return !is_undone;
  }

  static off_t compacted_size(const Descriptor& file) {
    std::array<char, 32> start = {};
    if (pread(file.get(), start.data(), start.size(), 0) <= 0) return 0;
    std::string_view text(start.data(), start.size());
    if (!starts_with(text, kCompactedHeader)) return 0;
    text.remove_prefix(kCompactedHeader.size());
    std::uint32_t size = 0;
    return absl::SimpleAtoi(to_absl(take_until(text, '\n')), &size) ? size : 0;
  }

  /// Needs the file's lock. If it fails, the file stays as it is and the next writer tries again.
  void compact(const Descriptor& file, const std::string& name) const {
    completes([&] {
      const std::optional<std::string> text = read_to_end(file);
      if (!text) return;
      const std::string lines = sum_of_lines(*text, "").text();
      const std::string draft_name = name + ".new";
      unlinkat(folder_, draft_name.c_str(), 0);  // A crash may have left one.
      const Descriptor draft = create(draft_name);
      if (!draft || !write_whole(draft, fmt::format("{}{}\n", kCompactedHeader, lines.size())) ||
          !write_whole(draft, lines) || fdatasync(draft.get()) != 0 ||
          renameat(folder_, draft_name.c_str(), folder_, name.c_str()) != 0) {
        unlinkat(folder_, draft_name.c_str(), 0);
      }
    });
  }

  /// One wrong clock must not delete a history, so the gate's and the system's have to agree.
  void remove_expired(Month present) const {
    const UnixSeconds now = std::min(absl::ToUnixSeconds(absl::Now()),
                                     std::int64_t{present.index} * kMeanMonth + kMeanMonth / 2);
    dirent** entries = nullptr;
    const int count = scandirat(folder_, ".", &entries, nullptr, nullptr);
    for (int i = 0; i < count; ++i) {
      std::string_view name = entries[i]->d_name;
      std::uint32_t year = 0;
      std::uint32_t month = 0;
      if (absl::SimpleAtoi(to_absl(take_until(name, '-')), &year) && year <= 9999 &&
          absl::SimpleAtoi(to_absl(take_until(name, '.')), &month) && month <= 12 &&
          meter_expiry(Month::of(static_cast<int>(year), static_cast<int>(month))) <= now) {
        unlinkat(folder_, entries[i]->d_name, 0);
      }
      std::free(entries[i]);
    }
    std::free(static_cast<void*>(entries));
  }

  int folder_;
  const std::string& path_;
};

/// The outer folder decides who has access, and the inner one is open to all who reach it. So a
/// worker that has given up its master's rights still writes through the descriptor that it has
/// inherited, as it does to the store file.
class FileHistory final : public HistoryStore {
 public:
  FileHistory(std::string outer, const struct stat& store_file)
      : outer_(std::move(outer)), store_file_(store_file), inherited_(enter()) {}

  bool is_open() const { return static_cast<bool>(inherited_); }

  absl::Status add(std::vector<HistoryEntry>& entries) override {
    std::map<std::string, std::vector<HistoryEntry>> by_file;
    for (HistoryEntry& entry : std::exchange(entries, {})) {
      by_file[history_file_name(entry.period, entry.consumer)].push_back(std::move(entry));
    }
    const Descriptor present = enter();
    const HistoryFolder folder(present ? present : inherited_, inner_);
    absl::Status result;
    for (auto& [name, additions] : by_file) {
      std::string lines;
      for (const HistoryEntry& entry : additions) lines += history_line(entry);
      const absl::Status status = folder.append(name, additions.front().period, lines);
      if (!status.ok()) std::move(additions.begin(), additions.end(), std::back_inserter(entries));
      result.Update(status);
    }
    return result;
  }

  absl::Status read(Month period, const std::string& consumer, Visit visit) override {
    const Descriptor present = enter();
    const HistoryFolder folder(present ? present : inherited_, inner_);
    if (!consumer.empty()) {
      return folder.read(history_file_name(period, consumer), period, escape_cell(consumer) + '\t',
                         visit);
    }
    absl::Status status;
    for (std::uint64_t number = 0; number < kHistoryFiles && status.ok(); ++number) {
      status = folder.read(history_file_name(period, number), period, "", visit);
    }
    return status;
  }

 private:
  /// Full rights for each of owner, group and others that may write, and none for the rest.
  static mode_t for_writers(mode_t mode) { return ((mode & 0222) >> 1) * 7; }

  /// Opens the inner folder by its path, since it may have been deleted or restored.
  Descriptor enter() const {
    constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    const bool is_new = mkdir(outer_.c_str(), 0700) == 0;
    if (!is_new && errno != EEXIST) return Descriptor();
    const Descriptor outer(open(outer_.c_str(), kFlags | (is_new ? O_NOFOLLOW : 0)));
    struct stat status = {};
    if (!outer || fstat(outer.get(), &status) != 0) return Descriptor();
    mode_t mode = for_writers(status.st_mode);
    const uid_t owner = geteuid() == 0 ? store_file_.st_uid : geteuid();
    if (is_new && fchown(outer.get(), owner, store_file_.st_gid) == 0) {
      mode = for_writers(store_file_.st_mode);
    }
    if (mode != (status.st_mode & 0777)) fchmod(outer.get(), mode);

    const bool is_inner_new = mkdirat(outer.get(), kHistoryVersion, 0777) == 0;
    Descriptor inner(openat(outer.get(), kHistoryVersion, kFlags | O_NOFOLLOW));
    if (inner && is_inner_new) fchmod(inner.get(), 0777);
    return inner;
  }

  const std::string outer_;
  const std::string inner_ = outer_ + "/" + kHistoryVersion;
  const struct stat store_file_;
  const Descriptor inherited_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<HistoryStore>> open_file_history(const std::string& folder,
                                                                const struct stat& store_file) {
  auto history = std::make_shared<FileHistory>(folder, store_file);
  if (!history->is_open()) return file_failure("open the history's folder", folder);
  return history;
}

}  // namespace tilegate::detail
