#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/zoom.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::detail {

/// A price before it is rounded.
struct Amount {
  double bucket = 0;
  double quota = 0;

  Amount& operator+=(Amount more) {
    bucket += more.bucket;
    quota += more.quota;
    return *this;
  }

  /// What the policy makes free stays free at any size, and a NaN is beyond every limit.
  friend Amount operator*(Amount amount, double times) {
    const auto product = [times](double value) {
      if (value == 0 || times == 0) return 0.0;
      return std::isnan(times) ? HUGE_VAL : value * times;
    };
    return {product(amount.bucket), product(amount.quota)};
  }
};

inline Amount dearer(Amount a, Amount b) {
  return {std::max(a.bucket, b.bucket), std::max(a.quota, b.quota)};
}

/// Rounds up, but not for the error of binary fractions: 100 x 1.1 is 110.
inline Units whole_units(double amount) {
  if (!(amount < static_cast<double>(kMaxUnits))) return kMaxUnits;
  if (amount <= 0) return 0;
  constexpr double kRelativeError = 1e-12;
  const auto whole = static_cast<Units>(amount);
  const double fraction = amount - static_cast<double>(whole);
  return fraction > std::min(amount * kRelativeError, 0.5) ? whole + 1 : whole;
}

inline Price rounded_up(Amount amount) {
  return {whole_units(amount.bucket), whole_units(amount.quota)};
}

inline constexpr std::size_t kZoomCount = kMaxZoom + 1;

inline std::size_t zoom_index(int zoom) {
  return static_cast<std::size_t>(std::clamp(zoom, 0, kMaxZoom));
}

/// The weights of every zoom, for the bucket and for quotas.
class WeightTable {
 public:
  /// Needs both of the tariff's tables to be set.
  explicit WeightTable(const Tariff& tariff) {
    for (int zoom = 0; zoom <= kMaxZoom; ++zoom) {
      const Amount weight = {look_up(*tariff.bucket_weights, zoom),
                             look_up(*tariff.zoom_weights, zoom)};
      weights_[zoom_index(zoom)] = weight;
      dearest_ = dearer(dearest_, weight);
    }
  }

  Amount at_zoom(int zoom) const { return weights_[zoom_index(zoom)]; }
  Amount dearest() const { return dearest_; }

  /// The dearest weight where `resolution` is 0 or NaN, which is no resolution at all.
  Amount at_resolution(double resolution) const {
    return resolution > 0 ? at_zoom(nearest_zoom(resolution)) : dearest_;
  }

 private:
  static double look_up(const ZoomWeights& weights, int zoom) {
    if (weights.empty()) return 1;
    auto above = weights.upper_bound(zoom);
    if (above != weights.begin()) --above;
    return above->second;
  }

  std::array<Amount, kZoomCount> weights_;
  Amount dearest_;
};

}  // namespace tilegate::detail
