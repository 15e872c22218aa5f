#include "store/file/table_file.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <system_error>
#include <thread>
#include <vector>

#include "store/mutex.hpp"
#include "store/process.hpp"
#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {
namespace {

// Advisory locks on two bytes, which the kernel drops when their holder dies.
constexpr off_t kOpeningByte = 0;  // Exclusive while a process opens the file.
constexpr off_t kInUseByte = 1;    // Shared for as long as it has the file open.

constexpr std::chrono::seconds kLongestOpening{10};

constexpr std::string_view kDamaged = "is damaged; restore it from a backup";

/// Tells a file from its copies. An inode's number alone does not: it is given out again.
Key identity_of(int descriptor) {
  struct statx file = {};
  statx(descriptor, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &file);
  return {file.stx_ino,
          static_cast<std::uint64_t>(file.stx_btime.tv_sec) << 32 | file.stx_btime.tv_nsec};
}

std::uint64_t blocks_in_use(const Partitions& partitions) {
  return std::max(partitions[0].end(), partitions[1].end());
}

std::uint64_t blocks_in_use(const FileHead& head) { return blocks_in_use(head.table.partitions); }

off_t size_with(std::uint64_t blocks) {
  return static_cast<off_t>(kBlocksOffset + blocks * sizeof(Block));
}

bool plausible(const Partition& partition) {
  const std::uint32_t shards = partition.shards;
  if (shards == 0 || shards > kMaxShards || (shards & (shards - 1)) != 0) return false;
  if (partition.shard_slots == 0 || partition.shard_slots > kMaxRows * kSlotsPerBlock) return false;
  const auto end = partition.rows.begin() + Partition::rows_for(partition.shard_slots);
  return std::is_sorted(partition.rows.begin(), end) &&
         size_with(partition.end()) <= static_cast<off_t>(kMaxFileSize);
}

/// Of plausible partitions. Rows that share a block would let one slot count as thousands.
bool rows_overlap(const Partitions& partitions) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
  for (const Partition& partition : partitions) {
    for (std::uint32_t row = 0; row < Partition::rows_for(partition.shard_slots); ++row) {
      spans.emplace_back(partition.rows[row],
                         std::uint64_t{partition.rows[row]} + partition.shards);
    }
  }
  std::sort(spans.begin(), spans.end());
  const auto overlap = [](const auto& one, const auto& next) { return one.second > next.first; };
  return std::adjacent_find(spans.begin(), spans.end(), overlap) != spans.end();
}

bool plausible(const FileHead& head) {
  constexpr Micros kFarthest = 1000 * 365 * kDay;
  return head.time_offset > -kFarthest && head.time_offset < kFarthest && head.synced_at >= 0 &&
         plausible(head.table.partitions[0]) && plausible(head.table.partitions[1]) &&
         !rows_overlap(head.table.partitions);
}

template <typename Visit>
void for_each_shard_of(const Partitions& partitions, Visit visit) {
  for (const PartitionIndex index : {named_partition, anonymous_partition}) {
    for (std::uint32_t number = 0; number < partitions[index].shards; ++number)
      visit(index, number);
  }
}

}  // namespace

TableMapping::TableMapping(int descriptor, const Partitions& partitions) {
  for (std::size_t i = 0; i < partitions.size(); ++i) partitions_[i].copy_from(partitions[i]);
  const auto size = static_cast<std::size_t>(size_with(blocks_in_use(partitions_)));
  mapping_ = map_memory(size, MAP_SHARED, descriptor);
}

TableView<ProcessGuard> TableMapping::view() const {
  char* const start = static_cast<char*>(mapping_.get());
  return {&head().table, reinterpret_cast<Block*>(start + kBlocksOffset), &partitions_};
}

bool TableMapping::is_outgrown() const {
  const Partitions& present = head().table.partitions;
  return present[0].shard_slots != partitions_[0].shard_slots ||
         present[1].shard_slots != partitions_[1].shard_slots;
}

absl::Status TableFile::failure(std::string_view action, int error) const {
  return file_failure(action, "the store file " + path_, error);
}

absl::Status TableFile::refusal(std::string_view cause) const {
  return absl::FailedPreconditionError(fmt::format("{} {}", path_, cause));
}

bool TableFile::sync() const { return fdatasync(descriptor_.get()) == 0; }

bool TableFile::set_lock(off_t byte, short type, int command) const {
  struct flock range = {};
  range.l_type = type;
  range.l_start = byte;
  range.l_len = 1;
  return fcntl(descriptor_.get(), command, &range) == 0;
}

absl::Status TableFile::lock_for_opening() const {
  const auto deadline = std::chrono::steady_clock::now() + kLongestOpening;
  for (std::chrono::microseconds pause{50}; !set_lock(kOpeningByte, F_WRLCK);) {
    if (errno != EAGAIN) return failure("lock", errno);
    if (std::chrono::steady_clock::now() > deadline) {
      return refusal("is being opened by a process that does not run");
    }
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, std::chrono::microseconds{5000});
  }
  return absl::OkStatus();
}

absl::Status TableFile::open(const FileStoreOptions& options) {
  const int flags = O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (options.create ? O_CREAT : 0);
  descriptor_ = Descriptor(::open(path_.c_str(), flags, 0660));
  if (!descriptor_) return failure("open", errno);
  std::error_code unknown;
  absolute_path_ = std::filesystem::absolute(path_, unknown);
  if (absl::Status locked = lock_for_opening(); !locked.ok()) return locked;
  absl::Status result = prepare(options);
  set_lock(kOpeningByte, F_UNLCK);
  return result;
}

absl::Status TableFile::prepare(const FileStoreOptions& options) {
  const absl::StatusOr<Boot> boot = options.boot ? *options.boot : this_boot();
  if (!boot.ok()) return boot.status();
  if (fstat(descriptor_.get(), &status_) != 0) return failure("examine", errno);
  const absl::StatusOr<bool> ready = is_ready();
  if (!ready.ok()) return ready.status();
  if (!*ready && !options.create) return refusal("is empty or unfinished");

  mapping_ = map_memory(kBlocksOffset, MAP_SHARED, descriptor_.get());
  if (!mapping_) return failure("map", errno);

  const bool alone = set_lock(kInUseByte, F_WRLCK);
  if (!set_lock(kInUseByte, F_RDLCK)) return failure("lock", errno);
  if (!*ready) return create(options, *boot);
  if (absl::Status whole = check_table(); !whole.ok()) return whole;
  if (absl::Status usable = recover(*boot, alone); !usable.ok()) return usable;
  return grow({options.capacity.value_or(0), options.anonymous_capacity.value_or(0)});
}

/// False for a file that is empty, or whose creator died.
absl::StatusOr<bool> TableFile::is_ready() const {
  if (!S_ISREG(status_.st_mode)) return refusal("is not a regular file");
  const FileLabel ours;
  FileLabel label;
  if (status_.st_size > 0) {
    const ssize_t length = pread(descriptor_.get(), &label, sizeof label, 0);
    if (length < 0) return failure("read", errno);
    // What a short file does not overwrite still matches.
    if (label.magic != ours.magic) return refusal("is not a tilegate store; name another file");
    if (length != sizeof label) return refusal("is truncated; restore it from a backup");
  }
  if (label.byte_order != ours.byte_order) {
    return refusal("comes from a machine with another byte order");
  }
  if (label.version != ours.version) {
    return refusal(fmt::format("has format version {}, and this tilegate reads version {}; upgrade",
                               label.version, ours.version));
  }
  if ((status_.st_mode & S_IWOTH) != 0) {
    return refusal("can be written by every user; run `chmod o-w` on it");
  }
  if (label.state == FileLabel::kBeingMade) return false;
  if (label.state == FileLabel::kReady) return true;
  return refusal(kDamaged);
}

absl::Status TableFile::create(const FileStoreOptions& options, const Boot& boot) {
  const Capacities wanted = {options.capacity.value_or(options.initial_capacity),
                             options.anonymous_capacity.value_or(kDefaultAnonymousCapacity)};
  // The label goes first, so that a file left by a crash is recognised as unfinished.
  const FileLabel label;
  if (ftruncate(descriptor_.get(), 0) != 0 ||
      pwrite(descriptor_.get(), &label, sizeof label, 0) < 0 || !sync()) {
    return failure("create", errno);
  }
  const int error = posix_fallocate(descriptor_.get(), 0, size_with(0));
  absl::Status made = error == 0 ? absl::OkStatus() : failure("make room for", error);
  if (made.ok()) {
    head().table.secret = random_secret();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      head().table.partitions[i].shards = Partition::shards_for(wanted[i]);
    }
    for_each_shard_of(head().table.partitions, [&](PartitionIndex index, std::uint32_t number) {
      head().table.shards[index][number].guard.reset();
    });
    head().boot = key_of(boot);
    head().identity = identity_of(descriptor_.get());
    head().time_offset = boot.now.wall - boot.now.monotonic;
    head().synced_at = boot.now.monotonic;
    made = grow(wanted);
  }
  if (!made.ok()) {
    // Gives a full disk its room back.
    return ftruncate(descriptor_.get(), 0) == 0 ? made : failure("empty", errno);
  }
  head().label.state = FileLabel::kReady;
  return sync() ? absl::OkStatus() : failure("write", errno);
}

absl::Status TableFile::check_table() const {
  const auto truncated = [&](off_t needed) {
    return refusal(
        fmt::format("is truncated: it has {} bytes and needs {}; restore it from a backup",
                    status_.st_size, needed));
  };
  if (status_.st_size < size_with(0)) return truncated(size_with(0));
  if (!plausible(head())) return refusal(kDamaged);
  const off_t needed = size_with(blocks_in_use(head()));
  if (status_.st_size < needed) return truncated(needed);
  // A sparse copy has holes, and writing into one on a full disk would raise SIGBUS.
  const int error =
      status_.st_blocks * 512 < needed ? posix_fallocate(descriptor_.get(), 0, needed) : 0;
  return error == 0 ? absl::OkStatus() : failure("make room for", error);
}

absl::Status TableFile::recover(const Boot& boot, bool alone) {
  FileHead& file = head();
  const bool rebooted = file.boot != key_of(boot);
  if (!alone) {
    return rebooted ? refusal("is in use on another machine; share counters through Redis")
                    : absl::OkStatus();
  }
  const auto table = map_table();
  if (!table.ok()) return table.status();
  if (rebooted) {
    file.time_offset = boot.now.wall - boot.now.monotonic;
    file.synced_at = boot.now.monotonic;
  }
  // After a power cut, or in a copy of a live file, the pages are of different ages.
  const bool suspect = rebooted || file.identity != identity_of(descriptor_.get());
  const Instant now = {boot.now.wall, boot.now.monotonic + file.time_offset};
  const TableView<ProcessGuard> view = (*table)->view();
  for_each_shard_of(file.table.partitions, [&](PartitionIndex index, std::uint32_t number) {
    Shard<ProcessGuard> shard(view, index, number);
    ProcessGuard& guard = view.head->shards[index][number].guard;
    if (!suspect && shard.plausible() && guard.was_left_free()) return;
    guard.reset();
    shard.rebuild(now);
  });
  file.unknown_units = 0;
  // Last, so that the next process starts over if this one dies.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  file.identity = identity_of(descriptor_.get());
  file.boot = key_of(boot);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<TableMapping>> TableFile::map_table() const {
  auto table = std::make_unique<TableMapping>(descriptor_.get(), head().table.partitions);
  if (!table->is_mapped()) return failure("map", errno);
  return table;
}

TableFile::Place TableFile::place() const {
  struct stat named = {};
  const bool exists = stat(absolute_path_.c_str(), &named) == 0;
  const bool is_missing = !exists && (errno == ENOENT || errno == ENOTDIR);
  if (exists) {
    return named.st_dev == status_.st_dev && named.st_ino == status_.st_ino ? Place::same
                                                                            : Place::replaced;
  }
  struct stat own = {};
  if (fstat(descriptor_.get(), &own) == 0 && own.st_nlink == 0) return Place::deleted;
  // A process that has given up its rights may not see the path.
  return is_missing ? Place::moved : Place::same;
}

absl::Status TableFile::try_to_grow(std::uint64_t capacity) {
  sync();  // Shortens the two syncs in `grow`, during which no process can open the file.
  // Forked processes share the locks of a descriptor, so this takes a per-process lock instead.
  // That kind does not exclude the process's own threads, so a mutex does.
  static PerProcess<Mutex>& growing = *new PerProcess<Mutex>;
  const MutexLock alone(growing.get([] { return std::make_shared<Mutex>(); }));
  if (!set_lock(kOpeningByte, F_WRLCK, F_SETLK)) return absl::OkStatus();
  const absl::Cleanup unlock = [&] { set_lock(kOpeningByte, F_UNLCK, F_SETLK); };
  return grow({capacity, 0});
}

absl::Status TableFile::grow(const Capacities& wanted) {
  Partitions& partitions = head().table.partitions;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] <= partitions[i].max_capacity()) continue;
    return refusal(fmt::format("can hold at most {} entries of a kind, not {}",
                               partitions[i].max_capacity(), wanted[i]));
  }
  if (wanted[0] <= partitions[0].capacity() && wanted[1] <= partitions[1].capacity()) {
    return absl::OkStatus();
  }
  const std::uint64_t end =
      partitions[1].add_rows(wanted[1], partitions[0].add_rows(wanted[0], blocks_in_use(head())));
  if (const int error = posix_fallocate(descriptor_.get(), 0, size_with(end)); error != 0) {
    // Gives a full disk its room back.
    const bool restored = ftruncate(descriptor_.get(), size_with(blocks_in_use(head()))) == 0;
    return restored ? failure("make room for", error) : failure("shorten", errno);
  }
  // The room and the rows reach the disk before the capacity that relies on them.
  if (!sync()) return failure("write", errno);
  for (std::size_t i = 0; i < wanted.size(); ++i) partitions[i].raise_to(wanted[i]);
  return sync() ? absl::OkStatus() : failure("write", errno);
}

}  // namespace tilegate::detail
