#include "store/file/keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr Micros kLongestPause = kSecond / 4;
constexpr std::chrono::seconds kLongestNotice{2};
/// Each file stays mapped, so this bounds the address space and the disk that they take.
constexpr int kMostReplacements = 16;

}  // namespace

FileStore::Keeper::~Keeper() {
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
  if (!store_.is_in_use()) return;
  // A CGI process never lives until its thread's first turn.
  completes([&] {
    if ((store_.may_start_threads() && sync_if_due()) || full_table_ != nullptr) {
      grow_if_crowded(SystemClock().now());
    }
  });
}

void FileStore::Keeper::start() noexcept try {
  const std::lock_guard guard(mutex_);
  if (thread_.joinable()) return;
  thread_ = start_quiet_thread([this] { run(); });
  has_thread_ = true;
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // A host that may start no thread still has the kernel's writeback, and its calls of `upkeep`.
}

void FileStore::Keeper::run() {
  const std::chrono::microseconds pause{std::min(store_.options_.sync / 4, kLongestPause)};
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, pause, [this] { return stopping_; })) {
    lock.unlock();
    completes([&] {
      look_after(SystemClock().now());
      sync_if_due();
    });
    lock.lock();
  }
}

/// Takes turns with the other processes. Returns whether this one has synced.
bool FileStore::Keeper::sync_if_due() {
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

void FileStore::Keeper::look_after(Instant now) {
  check_path();
  grow_if_crowded(now);
}

void FileStore::Keeper::grow_if_crowded(Instant now) {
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
  if (!was_full && table.live_share(next_shard_++, kCrowded, now) < kCrowded) return;
  if (const absl::Status grown = table.file()->try_to_grow(larger); !grown.ok()) {
    log(LogLevel::error, fmt::format("The store file is filling up, and cannot grow: {}",
                                     from_absl(grown.message())));
  } else if (table.is_outgrown()) {
    log(LogLevel::info, fmt::format("The store file {} has grown to {} entries", path, larger));
  }
}

void FileStore::Keeper::check_path() {
  const std::unique_lock alone(checking_, std::try_to_lock);
  if (!alone) return;
  // A process that is killed before it notices leaves its last charges to the others to count.
  if (to_recount_ != nullptr && std::chrono::steady_clock::now() >= recount_at_) {
    disown_bills(*std::exchange(to_recount_, nullptr));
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
    disowned_ = nullptr;
    return;
  }
  if (disowned_ != &file) {
    log(LogLevel::error,
        fmt::format("The store file {} was {} while in use. Its bills and quotas are lost, as far "
                    "as no copy has them. Requests are billed as soon as there is a store file "
                    "again, which a restart or reload makes",
                    file.absolute_path(),
                    place == TableFile::Place::deleted ? "deleted" : "replaced"));
    disown_bills(*version.table);
    disowned_ = &file;
    if (to_recount_ != nullptr) disown_bills(*to_recount_);
    to_recount_ = version.table.get();
    recount_at_ = std::chrono::steady_clock::now() + kLongestNotice;
  }
  if (place == TableFile::Place::replaced) follow_replacement(version);
}

/// Nobody knows how much of the old file's bills the next file has. The processes count all of it
/// as unknown, each the part that no other has counted.
void FileStore::Keeper::disown_bills(const MappedTable& table) {
  const std::uint64_t forwarded = table.file()->head().forwarded_units;
  const std::uint64_t billed = std::max(table.billed_units(), forwarded) - forwarded;
  std::atomic<std::uint64_t>& disowned = table.file()->head().disowned_units;
  std::uint64_t counted = disowned;
  while (counted < billed && !disowned.compare_exchange_weak(counted, billed)) continue;
  if (counted < billed) unknown_units_ += billed - counted;
}

void FileStore::Keeper::follow_replacement(const Version& version) {
  const std::string& path = version.table->file()->absolute_path();
  // A file that this made could be overwritten by a copy on its way, which would end the process.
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
  store_.succeed(version, {*std::move(next), std::make_shared<std::atomic<bool>>(false),
                           version.replacements + 1});
  log(LogLevel::info, fmt::format("This process now counts in the new store file {}", path));
}

void FileStore::Keeper::write_log(const LogSink& sink) {
  if (const pid_t holder = stalled_holder_.exchange(0); holder != 0) {
    log(LogLevel::error,
        fmt::format("Process or thread {} holds a lock of the store file {} and does not run; "
                    "resume it or kill it",
                    holder, store_.file().absolute_path()));
  }
  log_.write_to(sink);
}

}  // namespace tilegate::detail
