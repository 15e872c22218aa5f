#pragma once

#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "store/file/process_guard.hpp"
#include "tilegate/clock.hpp"
#include "tilegate/detail/spin_lock.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/limits/key.hpp"
#include "workload.hpp"

namespace tilegate::bench {

/// Each has what the one before it has.
enum class Table : std::uint8_t {
  flat,     ///< Lines with a spin lock each, in huge pages where the kernel grants them.
  indexed,  ///< A key leads to its line through an index, as it must where growth moves no line.
  shared,   ///< In small pages, as a file is mapped, and under locks that outlive a killed holder.
};

/// Zeroed memory.
template <typename T>
std::shared_ptr<T> mapped_array(std::size_t count, Table table) {
  const std::size_t size = count * sizeof(T);
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, size, table == Table::shared ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  return {static_cast<T*>(start), [size](T* items) { munmap(items, size); }};
}

class RobustLock {
 public:
  RobustLock() { guard_.reset(); }

  void lock() { guard_.lock(kSecond); }
  void unlock() { guard_.unlock(); }

 private:
  detail::ProcessGuard guard_{};
};

/// The least that a limiter with a bucket and a quota does, in one function: hash the name, read
/// the clock, and update one locked cache line. It knows how many keys will come, and has no
/// growth, eviction, policy, receipt or bill.
template <Table kTable>
class FlatFloor {
 public:
  /// Takes 96 bytes a key: lines filled to two thirds, or full ones and a sparse index.
  explicit FlatFloor(std::size_t keys)
      : size_(kIndexed ? 8 * keys : keys + keys / 2 + 1),
        lines_(mapped_array<Line>(kIndexed ? keys + 1 : size_, kTable)),
        index_(kIndexed ? mapped_array<std::uint32_t>(size_, kTable) : nullptr) {}

  bool admit(std::string_view name) { return admit(Key::of(KeyKind::consumer, name)); }

  bool admit(Key key) {
    std::size_t index = (key.high >> 32) * size_ >> 32;
    __builtin_prefetch(&line_at(index), 1);
    const Instant now = clock_.now();
    for (;; index = index + 1 == size_ ? 0 : index + 1) {
      Line& line = line_at(index);
      const std::lock_guard guard(lock_for(line, index));
      if (line.key == 0) {
        line.key = key.low;
        line.bucket = full_bucket(*limits_.bucket, now.monotonic);
      }
      if (line.key == key.low) return spend(line, now);
    }
  }

 private:
  static constexpr bool kIndexed = kTable != Table::flat;

  struct alignas(64) Line {
    detail::SpinLock lock;
    std::uint64_t key;
    BucketState bucket;
    QuotaState quota;
  };

  Line& line_at(std::size_t place) {
    if (!kIndexed) return lines_.get()[place];
    std::uint32_t& number = index_.get()[place];
    if (number == 0) number = ++lines_taken_;
    return lines_.get()[number];
  }

  auto& lock_for(Line& line, std::size_t place) {
    if constexpr (kTable == Table::shared) {
      return stripes_[place % stripes_.size()];
    } else {
      return line.lock;
    }
  }

  bool spend(Line& line, Instant now) const {
    constexpr Units kCost = 4;
    const UnixSeconds second = now.unix_seconds();
    line.bucket = refill(*limits_.bucket, line.bucket, now.monotonic);
    line.quota = roll_over(limits_.quotas[0], line.quota, second,
                           calendar_.period(PeriodUnit::month, second).end);
    if (!fits(*limits_.bucket, line.bucket, kCost) || !fits(limits_.quotas[0], line.quota, kCost)) {
      return false;
    }
    line.bucket.tokens -= kCost;
    line.quota.used += kCost;
    return true;
  }

  std::size_t size_;
  std::shared_ptr<Line> lines_;
  std::shared_ptr<std::uint32_t> index_;
  std::uint32_t lines_taken_ = 0;
  std::array<RobustLock, kTable == Table::shared ? 64 : 0> stripes_;
  Allowance limits_ = roomy_allowance();
  SystemClock clock_;
  Calendar calendar_;
};

template <Table kTable>
Contestant floor_of(std::size_t keys) {
  return [=] {
    const auto floor = std::make_shared<FlatFloor<kTable>>(keys);
    return over_names(keys, [floor](std::string_view name) { return floor->admit(name); });
  };
}

}  // namespace tilegate::bench
