#pragma once

// One domain's fitted `cost` block, and how well its prices follow response times.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/calibrate/fit.hpp"

namespace tilegate::analysis {

struct CalibrationOptions {
  double unit_ms = 0;              ///< 0 keeps the logs' total cost as it is.
  std::uint64_t min_samples = 10;  ///< The fewest requests that give a layer a weight at a zoom.
  std::size_t grid_size = 32;      ///< The most cells along a side of a `by_location`.
};

/// How well one way of pricing predicts times, once its prices are scaled to the same total.
struct Accuracy {
  std::string pricing;
  double error = 0;          ///< The sum of the misses, as a share of the total time.
  std::optional<double> r2;  ///< The share of the variance explained; none if there is none.
  double within_2x =
      0;  ///< The share of requests whose price is within a factor of 2 of their time.
};

struct Assessment {
  std::uint64_t requests = 0;
  std::vector<Accuracy> pricings;  ///< `fitted`, `policy`, `default` and `flat`.
};

inline constexpr std::uint64_t kFewestReliable = 1000;

struct Calibration {
  std::string domain;
  double unit_seconds = 0;
  CostSettings cost;  ///< The domain's own block, with the fitted weights.
  LayerFits layers;   ///< Over all channels, since they share their domain's prices.
  std::map<std::string, LayerFits> channels;
  Assessment fit;
  /// Of a fit to four fifths of the requests, on the rest. None if there are too few.
  std::optional<Assessment> held_out;
  std::optional<Assessment> validation;
  bool is_thin = false;    ///< The logs have too few requests for a fit that can be relied on.
  bool rounds_up = false;  ///< Some weight is below the least price, which is 1.
};

/// None if no layer has enough samples at any zoom, or all took no time. `validation` may be null.
std::optional<Calibration> calibrate_domain(const CalibrationOptions& options, const Policy& policy,
                                            const std::string& domain, const DomainTimes& times,
                                            const DomainTimes* validation);

}  // namespace tilegate::analysis
