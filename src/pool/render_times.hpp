#pragma once

#include <absl/types/span.h>

#include <array>
#include <cstdint>

#include "tilegate/limits/units.hpp"

namespace tilegate::pool {

/// How long requests have held their slots lately, for each unit of their price. A key that finds
/// its place taken replaces the other, so the memory is fixed.
class RenderTimes {
 public:
  /// From the one that the fewest requests share to the one that most do.
  using Keys = absl::Span<const std::uint64_t>;

  void clear() { means_ = {}; }

  /// In microseconds.
  double estimate(Keys keys, Units price) const {
    for (const std::uint64_t key : keys) {
      const Mean& mean = means_[key % kSize];
      if (mean.tag == tag_of(key)) return static_cast<double>(mean.per_unit) * as_real(price);
    }
    return kFirstGuess * as_real(price);
  }

  void learn(Keys keys, Units price, Micros held) {
    const auto per_unit = static_cast<float>(as_real(held) / as_real(price));
    for (const std::uint64_t key : keys) {
      Mean& mean = means_[key % kSize];
      if (mean.tag != tag_of(key)) mean = {tag_of(key), per_unit};
      mean.per_unit += (per_unit - mean.per_unit) * kWeightOfLatest;
    }
  }

 private:
  static constexpr std::size_t kSize = 16'384;
  static constexpr double kFirstGuess = 5000;  // Until a pool's first request has finished.
  static constexpr float kWeightOfLatest = 0.25F;

  struct Mean {
    std::uint32_t tag;  // 0 if it is unused.
    float per_unit;
  };

  static std::uint32_t tag_of(std::uint64_t key) {
    return static_cast<std::uint32_t>(key >> 32) | 1;
  }
  static double as_real(std::int64_t number) { return static_cast<double>(number); }

  std::array<Mean, kSize> means_;
};

}  // namespace tilegate::pool
