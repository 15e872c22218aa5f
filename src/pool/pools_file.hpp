#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "pool/scheduler.hpp"
#include "store/descriptor.hpp"
#include "store/mapping.hpp"

namespace tilegate::pool {

/// A word on which a member's thread sleeps until another thread or process changes it.
class WakeSignal {
 public:
  std::uint32_t value() const { return word_.load(); }
  void wake();
  /// Returns at once if the value is no longer `seen`. It may also return for no reason.
  void sleep(std::uint32_t seen, Micros timeout);

 private:
  std::atomic<std::uint32_t> word_;
};

/// A scheduler and its lock, in a file that processes share or in one process's memory.
/// Thread-safe.
///
/// A process may be killed or frozen while it holds the lock, halfway through a change. The others
/// then neither wait nor repair: they move on to an empty scheduler, which is a new generation, and
/// each adds its own tickets again. A frozen process may still write to the old one when it wakes,
/// so the file has room for several.
class PoolsFile {
 public:
  /// A locked scheduler, or none if every one of them is held by a frozen process.
  class Lock {
   public:
    Lock(PoolsFile& file, Micros now) noexcept;
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    /// Also wakes the members that have got news.
    ~Lock();

    /// Null if it could not be locked.
    Scheduler* scheduler() const { return scheduler_; }
    std::uint64_t generation() const { return generation_; }

   private:
    PoolsFile& file_;
    Scheduler* scheduler_ = nullptr;
    std::uint64_t generation_ = 0;
  };

  /// Gives an empty file its size. Blocks on the disk. Fails if the file holds anything else.
  static absl::StatusOr<std::shared_ptr<PoolsFile>> map(const detail::Descriptor& file,
                                                        const std::string& path);
  /// Throws if there is no memory.
  static std::shared_ptr<PoolsFile> in_memory();

  explicit PoolsFile(detail::Mapping mapping) : mapping_(std::move(mapping)) {}

  WakeSignal& signal_of(Index member);

 private:
  struct Layout;

  void initialise();

  const detail::Mapping mapping_;
  Layout* const layout_ = static_cast<Layout*>(mapping_.get());
};

}  // namespace tilegate::pool
