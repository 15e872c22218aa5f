#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "analysis/simulate/tally.hpp"

namespace tilegate::analysis {

/// Requests by time, in bins that widen as the span grows, so that their number stays bounded.
class Timeline {
 public:
  static constexpr std::int64_t kMostBins = 180;

  struct Bin {
    UnixSeconds start = 0;
    ByOutcome requests = {};
    ByOutcome cost = {};
  };

  /// Adds what happened at `event.start`.
  void add(const Bin& event) {
    const UnixSeconds start = event.start - event.start % width();
    auto bin = std::partition_point(bins_.begin(), bins_.end(),
                                    [start](const Bin& each) { return each.start < start; });
    if (bin == bins_.end() || bin->start != start) bin = bins_.insert(bin, {start});
    bin->requests.add(event.requests);
    bin->cost.add(event.cost);
    if (bins_.back().start - bins_.front().start >= kMostBins * width()) widen_to(step_ + 1);
  }

  /// The same in the bins of a timeline that holds this one's events among others.
  Timeline aligned_with(const Timeline& whole) const {
    Timeline aligned = *this;
    aligned.widen_to(whole.step_);
    return aligned;
  }

  /// Those that are not empty, in order.
  const std::vector<Bin>& bins() const { return bins_; }
  UnixSeconds width() const { return kWidths[step_]; }

 private:
  static constexpr UnixSeconds kDaySeconds = kDay / kSecond;
  /// Each divides the next, and the last is wide enough for 1970 to 2100.
  static constexpr std::array<UnixSeconds, 16> kWidths = {1,
                                                          5,
                                                          10,
                                                          30,
                                                          60,
                                                          300,
                                                          600,
                                                          1800,
                                                          3600,
                                                          10'800,
                                                          21'600,
                                                          kDaySeconds,
                                                          7 * kDaySeconds,
                                                          28 * kDaySeconds,
                                                          84 * kDaySeconds,
                                                          336 * kDaySeconds};

  void widen_to(std::size_t step) {
    step_ = step;
    for (const Bin& bin : std::exchange(bins_, {})) add(bin);
  }

  std::size_t step_ = 0;
  std::vector<Bin> bins_;
};

}  // namespace tilegate::analysis
