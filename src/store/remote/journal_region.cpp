#include "store/remote/journal_region.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <random>
#include <system_error>

namespace tilegate::remote {
namespace {

constexpr std::array<char, 16> kJournalMagic = {'t', 'i', 'l', 'e', 'g', 'a', 't', 'e',
                                                ' ', 'j', 'o', 'u', 'r', 'n', 'a', 'l'};
constexpr std::uint32_t kJournalVersion = 1;

absl::Status journal_failure(const std::string& path, std::string_view action, int error) {
  return absl::UnavailableError(fmt::format("cannot {} the journal {}: {}", action, path,
                                            std::generic_category().message(error)));
}

absl::Status journal_refusal(const std::string& path, std::string_view reason) {
  return absl::FailedPreconditionError(fmt::format("{} {}", path, reason));
}

/// Builds the file under another name and links it into place, so that nobody sees a part of it.
absl::Status create_journal(const std::string& path, std::uint32_t capacity, std::size_t bytes,
                            const struct stat* model) {
  const std::string draft = fmt::format("{}.{:08x}.new", path, std::random_device()());
  const detail::Descriptor file(open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0660));
  if (!file) return journal_failure(path, "create", errno);
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
  // Or else a command that root runs would leave a journal that the servers cannot open.
  if (model != nullptr &&
      fchown(file.get(), geteuid() == 0 ? model->st_uid : geteuid(), model->st_gid) == 0) {
    fchmod(file.get(), model->st_mode & 0660);
  }
  // With all its blocks allocated, a full disk cannot fault a later write to the mapping.
  if (const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes))) {
    return journal_failure(path, "create", error);
  }
  const JournalFormat format = {kJournalMagic, kJournalVersion, capacity};
  if (pwrite(file.get(), &format, sizeof format, 0) != sizeof format || fsync(file.get()) != 0 ||
      (link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST)) {
    return journal_failure(path, "create", errno);
  }
  return absl::OkStatus();
}

}  // namespace

std::shared_ptr<JournalRegion> JournalRegion::in_memory(std::uint32_t capacity) {
  detail::Mapping mapping =
      detail::map_memory(bytes_for(capacity), MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
  if (!mapping) throw std::bad_alloc();
  return std::make_shared<JournalRegion>(std::move(mapping), capacity);
}

absl::StatusOr<std::shared_ptr<JournalRegion>> JournalRegion::in_file(const std::string& path,
                                                                      std::uint32_t capacity,
                                                                      const struct stat* model) {
  if (access(path.c_str(), F_OK) != 0) {
    absl::Status created = create_journal(path, capacity, bytes_for(capacity), model);
    if (!created.ok()) return created;
  }
  detail::Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) return journal_failure(path, "open", errno);

  JournalFormat format = {};
  if (pread(file.get(), &format, sizeof format, 0) != sizeof format ||
      format.magic != kJournalMagic) {
    return journal_refusal(path, "is not a tilegate journal");
  }
  if (format.version != kJournalVersion) {
    return journal_refusal(path, fmt::format("has format {}, and this release reads format {}",
                                             format.version, kJournalVersion));
  }
  const std::size_t bytes = bytes_for(format.capacity);
  if (format.capacity == 0 || lseek(file.get(), 0, SEEK_END) != static_cast<off_t>(bytes)) {
    return journal_refusal(path, "is truncated or damaged");
  }
  detail::Mapping mapping = detail::map_memory(bytes, MAP_SHARED, file.get());
  if (!mapping) return journal_failure(path, "map", errno);
  return std::make_shared<JournalRegion>(std::move(mapping), format.capacity, std::move(file),
                                         path);
}

bool JournalRegion::was_removed() const {
  struct stat status = {};
  return shared() && fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

void JournalRegion::flush_slots() const {
  if (shared()) msync(&head(), sizeof(JournalHead) + all_slots() * sizeof(JournalSlot), MS_SYNC);
}

}  // namespace tilegate::remote
