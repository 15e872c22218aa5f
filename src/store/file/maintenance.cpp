#include "store/file/maintenance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr Micros kLongestPause = kSecond / 4;
constexpr std::chrono::seconds kRecountAfter{2};
/// Each file stays mapped, so this bounds the address space and the disk that they take.
constexpr int kMostReplacements = 16;

}  // namespace

FileStore::Maintenance::Maintenance(FileStore& store)
    : store_(store), task_(store.upkeep_by(), [this] {
        check_and_grow(SystemClock().now());
        sync_if_due();
        return next_run();
      }) {}

void FileStore::Maintenance::close() noexcept {
  task_.stop();
  if (!store_.is_in_use()) return;
  // A CGI process ends before its thread's first run.
  completes([&] {
    if ((store_.upkeep_by() == UpkeepBy::thread && sync_if_due()) || full_table_ != nullptr) {
      grow_if_needed(SystemClock().now());
    }
  });
}

Deadline FileStore::Maintenance::next_run() const {
  return SteadyClock::now() +
         std::chrono::microseconds(std::min(store_.options_.sync / 4, kLongestPause));
}

/// Only one of the processes syncs in each interval. Returns whether this one has.
bool FileStore::Maintenance::sync_if_due() {
  const TableFile& file = store_.file();
  const Micros interval = store_.options_.sync;
  const Micros now = SystemClock().now().monotonic;
  Micros last = file.head().synced_at;
  if (now >= last && now - last < interval - interval / 4) return false;
  if (!file.head().synced_at.compare_exchange_strong(last, now)) return false;
  if (!file.sync()) {
    log(LogLevel::error, fmt::format("The store file {} cannot be written to its disk, so a reboot "
                                     "would lose recent charges",
                                     file.absolute_path()));
  }
  return true;
}

void FileStore::Maintenance::check_and_grow(Instant now) {
  check_path();
  grow_if_needed(now);
}

void FileStore::Maintenance::grow_if_needed(Instant now) {
  const Version& version = store_.refreshed();
  const MappedTable& table = *version.table;
  const bool was_full = full_table_.exchange(nullptr) == &table;
  if (is_detached(version)) return;
  const std::string& path = table.file()->absolute_path();
  const std::uint64_t capacity = table.named().capacity();
  const std::uint64_t larger = std::min({2 * capacity, table.named().max_capacity(), kMaxCapacity});
  if (store_.options_.capacity || larger <= capacity) {
    if (!was_full) return;
    return log(LogLevel::error,
               fmt::format("The store file {} is full, with {} entries; {}", path, capacity,
                           larger > capacity ? "raise or remove `capacity` in its URL"
                                             : "move to a new file or to Redis"));
  }
  if (!was_full && table.live_share(next_shard_++, kMaxLoad, now) < kMaxLoad) return;
  if (const absl::Status grown = table.file()->try_to_grow(larger); !grown.ok()) {
    log(LogLevel::error, fmt::format("The store file is filling up, and cannot grow: {}",
                                     from_absl(grown.message())));
  } else if (table.is_outgrown()) {
    log(LogLevel::info, fmt::format("The store file {} has grown to {} entries", path, larger));
  }
}

void FileStore::Maintenance::check_path() {
  if (!checking_.try_lock()) return;
  const MutexLock lock(checking_, std::adopt_lock);
  // Another process may have charged the old file and been killed before it noticed the loss.
  if (to_recount_ != nullptr && SteadyClock::now() >= recount_at_) {
    count_bills_as_unknown(*std::exchange(to_recount_, nullptr));
  }
  const TableFile& file = store_.file();
  const TableFile::Place place = file.place();
  if (place == TableFile::Place::moved) {
    return log(LogLevel::warning,
               fmt::format("The store file {} has been moved. This process goes on counting in it, "
                           "but the next one to start will begin an empty file; move it back",
                           file.absolute_path()));
  }
  const Version& version = store_.refreshed();
  *version.detached = place != TableFile::Place::same;
  if (place == TableFile::Place::same) {
    lost_file_ = nullptr;
    return;
  }
  if (lost_file_ != &file) {
    log(LogLevel::error,
        fmt::format("The store file {} was {} while in use. Its bills and quotas are lost, as far "
                    "as no copy has them. Requests are billed as soon as there is a store file "
                    "again, which a restart or reload makes",
                    file.absolute_path(),
                    place == TableFile::Place::deleted ? "deleted" : "replaced"));
    count_bills_as_unknown(*version.table);
    lost_file_ = &file;
    if (to_recount_ != nullptr) count_bills_as_unknown(*to_recount_);
    to_recount_ = version.table.get();
    recount_at_ = SteadyClock::now() + kRecountAfter;
  }
  if (place == TableFile::Place::replaced) follow_replacement(version);
}

/// Nobody knows how much of the old file's bills the next file has. The processes count all of it
/// as unknown, each the part that no other has counted.
void FileStore::Maintenance::count_bills_as_unknown(const MappedTable& table) {
  const std::uint64_t billed = table.billed_units();
  std::atomic<std::uint64_t>& shared_count = table.file()->head().unknown_units;
  std::uint64_t counted = shared_count;
  while (counted < billed && !shared_count.compare_exchange_weak(counted, billed)) continue;
  if (counted < billed) unknown_units_ += billed - counted;
}

void FileStore::Maintenance::follow_replacement(const Version& version) {
  const std::string& path = version.table->file()->absolute_path();
  // Creates no file: a copy in progress could truncate it, and this process would get SIGBUS.
  FileStoreOptions options = store_.options_;
  options.create = false;
  options.boot.reset();
  absl::StatusOr<std::unique_ptr<MappedTable>> next =
      version.replacements < kMostReplacements
          ? MappedTable::open(path, options)
          : absl::ResourceExhaustedError(fmt::format("{} was replaced too often", path));
  if (!next.ok()) {
    return log(LogLevel::error, fmt::format("This process cannot use the new store file until it "
                                            "is restarted or reloaded: {}",
                                            from_absl(next.status().message())));
  }
  store_.replace_version(version, {*std::move(next), std::make_shared<std::atomic<bool>>(false),
                                   version.replacements + 1});
  log(LogLevel::info, fmt::format("This process now counts in the new store file {}", path));
}

void FileStore::Maintenance::write_log(const LogSink& sink) {
  if (const pid_t holder = stalled_holder_.exchange(0); holder != 0) {
    log(LogLevel::error,
        fmt::format("Process or thread {} holds a lock of the store file {} and does not run; "
                    "resume it or kill it",
                    holder, store_.file().absolute_path()));
  }
  log_.write_to(sink);
}

}  // namespace tilegate::detail
