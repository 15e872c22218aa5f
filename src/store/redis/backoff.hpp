#pragma once

#include <algorithm>
#include <chrono>

#include "store/redis/network.hpp"

namespace tilegate::redis {

/// Pauses between attempts that double, up to two seconds.
class Backoff {
 public:
  TimePoint next_attempt() {
    const TimePoint now = steady_now();
    const Duration half = pause_ / 2;
    pause_ = std::min(pause_ * 2, kLongest);
    // The clock's low digits scatter the processes that lost a server at the same moment.
    return now + half + now.time_since_epoch() % 1024 * half.count() / 1024;
  }

  void reset() { pause_ = kShortest; }

 private:
  static constexpr Duration kShortest = std::chrono::milliseconds(20);
  static constexpr Duration kLongest = std::chrono::seconds(2);

  Duration pause_ = kShortest;
};

}  // namespace tilegate::redis
