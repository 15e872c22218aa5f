#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "tilegate/clock.hpp"
#include "tilegate/detail/spin_lock.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/limits/key.hpp"
#include "workload.hpp"

namespace tilegate::bench {

enum class Pages : std::uint8_t {
  huge,   ///< Where the kernel grants them.
  small,  ///< As a mapped file has.
};

/// Zeroed memory.
template <typename T>
std::shared_ptr<T> mapped_array(std::size_t count, Pages pages) {
  const std::size_t size = count * sizeof(T);
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, size, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return {static_cast<T*>(start), [size](T* items) { munmap(items, size); }};
}

/// The least that a limiter with a bucket and a quota does, in one function: hash the name, read
/// the clock, and update one locked cache line. It knows how many keys will come, and has no
/// growth, eviction, policy, receipt or bill. If `kIndexed`, a key leads to its line through an
/// index, as it must where growth may move no line.
template <bool kIndexed = false>
class FlatFloor {
 public:
  /// Takes 96 bytes a key: lines filled to two thirds, or full ones and a sparse index.
  explicit FlatFloor(std::size_t keys, Pages pages = Pages::huge)
      : size_(kIndexed ? 8 * keys : keys + keys / 2 + 1),
        lines_(mapped_array<Line>(kIndexed ? keys + 1 : size_, pages)),
        index_(kIndexed ? mapped_array<std::uint32_t>(size_, pages) : nullptr) {}

  bool admit(std::string_view name) {
    const Key key = Key::of(KeyKind::consumer, name);
    std::size_t index = (key.high >> 32) * size_ >> 32;
    __builtin_prefetch(&line_at(index), 1);
    const Instant now = clock_.now();
    for (;; index = index + 1 == size_ ? 0 : index + 1) {
      Line& line = line_at(index);
      const std::lock_guard guard(line.lock);
      if (line.key == 0) {
        line.key = key.low;
        line.bucket = full_bucket(*limits_.bucket, now.monotonic);
      }
      if (line.key == key.low) return spend(line, now);
    }
  }

 private:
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
  Allowance limits_ = roomy_allowance();
  SystemClock clock_;
  Calendar calendar_;
};

template <bool kIndexed = false>
Contestant flat_floor(std::size_t keys, Pages pages = Pages::huge) {
  return [=] {
    const auto floor = std::make_shared<FlatFloor<kIndexed>>(keys, pages);
    return over_names(keys, [floor](std::string_view name) { return floor->admit(name); });
  };
}

inline Contestant indexed_floor(std::size_t keys, Pages pages = Pages::huge) {
  return flat_floor<true>(keys, pages);
}

}  // namespace tilegate::bench
