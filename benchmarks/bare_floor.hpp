#pragma once

#include <sys/mman.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tilegate/clock.hpp"
#include "tilegate/detail/spin_lock.hpp"
#include "tilegate/limits/key.hpp"
#include "workload.hpp"

namespace tilegate::bench {

/// The least that any exact limiter does: hash the name, read the clock, and update one locked
/// cache line. It has no keys to compare, limits, tiers, prices or bill.
class BareFloor {
 public:
  explicit BareFloor(std::size_t keys) {
    constexpr std::size_t kPage = 4096;
    lines_.reserve(keys + kPage);
    void* start = lines_.data();
    std::size_t size = lines_.capacity() * sizeof(Line);
    madvise(std::align(kPage, 1, start, size), keys * sizeof(Line), MADV_HUGEPAGE);
    lines_.resize(keys);
  }

  bool admit(std::string_view name) {
    Line& line = lines_[(Key::of(KeyKind::consumer, name).low >> 32) * lines_.size() >> 32];
    __builtin_prefetch(&line, 1);
    const Micros now = clock_.now().monotonic;
    const std::lock_guard guard(line.lock);
    return std::exchange(line.updated, now) <= now;
  }

 private:
  struct alignas(64) Line {
    Line() = default;
    Line(Line&& /*unused*/) noexcept {}  // For the vector, which never moves one.

    detail::SpinLock lock;
    Micros updated = 0;
  };

  std::vector<Line> lines_;
  SystemClock clock_;
};

inline Contestant bare_floor(std::size_t keys) {
  return [keys] {
    const auto floor = std::make_shared<BareFloor>(keys);
    return over_names(keys, [floor](std::string_view name) { return floor->admit(name); });
  };
}

}  // namespace tilegate::bench
