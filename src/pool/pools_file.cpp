#include "pool/pools_file.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/time/time.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <new>
#include <random>
#include <thread>

#include "store/boot.hpp"
#include "store/file/process_guard.hpp"
#include "tilegate/detail/fork.hpp"

namespace tilegate::pool {
namespace {

using Label = std::array<char, 24>;
constexpr Label kLabel = {"tilegate pools 1\n"};

constexpr std::size_t kRegions = 3;
/// The longest wait for a holder of the lock that is running, but gets no time on a processor.
constexpr Micros kLockTimeout = kSecond / 4;
/// Long enough for every member to have a heartbeat, at which it adds its tickets again.
constexpr Micros kTimeToRejoin = 2 * kHeartbeat;

/// `flock` would not do, since processes that have inherited a descriptor share its lock.
bool lock_among_processes(const detail::Descriptor& file) {
  for (int tries = 0; lockf(file.get(), F_TLOCK, 0) != 0; ++tries) {
    if (tries == 1000) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

absl::Status give_size(const detail::Descriptor& file, const std::string& path, std::size_t size) {
  Label found = {};
  const ssize_t length = pread(file.get(), &found, sizeof found, 0);
  if (length < 0) return detail::file_failure("read", path);
  if (length == 0 && pwrite(file.get(), &kLabel, sizeof kLabel, 0) != sizeof kLabel) {
    return detail::file_failure("write", path);
  }
  if (length > 0 && found != kLabel) {
    return absl::FailedPreconditionError(
        fmt::format("{} is not a pools file of this release; name another with `pools=`, or "
                    "delete it if no server uses it",
                    path));
  }
  // With all its blocks allocated, a full disk cannot fault a later write to the mapping.
  const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
  return error == 0 ? absl::OkStatus() : detail::file_failure("make room for", path, error);
}

}  // namespace

struct PoolsFile::Layout {
  struct alignas(64) Region {
    detail::ProcessGuard guard;
    std::uint64_t generation;  ///< Of the scheduler's contents.
    Scheduler scheduler;
  };

  Region& region_of(std::uint64_t number) { return regions[number % kRegions]; }

  Label label;
  Key boot;  ///< Locks and monotonic times mean nothing after the machine has restarted.
  std::uint64_t secret;
  std::atomic<std::uint64_t> generation;
  std::array<WakeSignal, kMaxMembers + 1> signals;
  std::array<Region, kRegions> regions;
};

void WakeSignal::wake() {
  ++word_;
  syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void WakeSignal::sleep(std::uint32_t seen, Micros timeout) {
  const timespec time = absl::ToTimespec(absl::Microseconds(timeout));
  syscall(SYS_futex, &word_, FUTEX_WAIT, seen, &time, nullptr, 0);
}

absl::StatusOr<std::shared_ptr<PoolsFile>> PoolsFile::map(const detail::Descriptor& file,
                                                          const std::string& path) {
  const absl::StatusOr<detail::Boot> boot = detail::this_boot();
  if (!boot.ok()) return boot.status();
  static detail::ForkSafeLock among_threads;
  const detail::ForkSafeLock::Holder held(among_threads);
  if (!lock_among_processes(file)) return detail::file_failure("lock", path);
  const absl::Cleanup unlock = [&] { [[maybe_unused]] int error = lockf(file.get(), F_ULOCK, 0); };

  if (absl::Status sized = give_size(file, path, sizeof(Layout)); !sized.ok()) return sized;
  detail::Mapping mapping = detail::map_memory(sizeof(Layout), MAP_SHARED, file.get());
  if (!mapping) return detail::file_failure("map", path);
  auto mapped = std::make_shared<PoolsFile>(std::move(mapping));
  if (mapped->layout_->boot != detail::key_of(*boot)) {
    mapped->initialise();
    mapped->layout_->boot = detail::key_of(*boot);
  }
  return mapped;
}

std::shared_ptr<PoolsFile> PoolsFile::in_memory() {
  detail::Mapping mapping =
      detail::map_memory(sizeof(Layout), MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE);
  if (!mapping) throw std::bad_alloc();
  auto mapped = std::make_shared<PoolsFile>(std::move(mapping));
  mapped->initialise();
  return mapped;
}

void PoolsFile::initialise() {
  std::random_device random;
  layout_->secret = std::uint64_t{random()} << 32 | random();
  for (Layout::Region& region : layout_->regions) {
    region.guard.reset();
    region.generation = 0;
  }
  layout_->regions[0].scheduler.reset(layout_->secret, 0);
  layout_->generation = 0;
}

WakeSignal& PoolsFile::signal_of(Index member) { return layout_->signals[member]; }

PoolsFile::Lock::Lock(PoolsFile& file, Micros now) noexcept : file_(file) {
  Layout& layout = *file.layout_;
  for (std::size_t tries = 0; tries < 2 * kRegions; ++tries) {
    std::uint64_t current = generation_ = layout.generation;
    Layout::Region& region = layout.region_of(current);
    const detail::Locked locked = region.guard.lock(kLockTimeout);
    const bool is_sound = locked == detail::Locked::clean;
    // Before the lock is released, or the next taker would trust what a dead holder has left.
    if (!is_sound) layout.generation.compare_exchange_strong(current, current + 1);
    if (locked == detail::Locked::abandoned) region.generation = UINT64_MAX;
    if (is_sound && layout.generation == generation_) {
      if (region.generation != current) region.scheduler.reset(layout.secret, now + kTimeToRejoin);
      region.generation = current;
      scheduler_ = &region.scheduler;
      return;
    }
    if (locked != detail::Locked::timed_out) region.guard.unlock();
  }
}

PoolsFile::Lock::~Lock() {
  if (scheduler_ == nullptr) return;
  Scheduler::Members members = scheduler_->take_members_to_wake();
  file_.layout_->region_of(generation_).guard.unlock();
  for (Index member = 1, left = static_cast<Index>(members.count()); left > 0; ++member) {
    if (!members[member]) continue;
    file_.signal_of(member).wake();
    --left;
  }
}

}  // namespace tilegate::pool
