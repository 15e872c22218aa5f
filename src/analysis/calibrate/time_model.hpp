#pragma once

#include <vector>

#include "analysis/calibrate/location_fit.hpp"

namespace tilegate::analysis {

/// The price formulas in seconds, and their fit to observations.
///
/// Each step multiplies an unknown by the mean ratio of measured to predicted time among the
/// observations that depend on it. That fits relative errors, lets no time go negative, and gives
/// equal parts to layers that are never drawn apart.
class TimeModel {
 public:
  /// With paces alone.
  explicit TimeModel(const Observations& seen);

  /// Lets requests take a fixed time, and layers too if different ones are asked for.
  void add_fixed_times(const Observations& seen);

  /// Takes up to `most_steps`, and stops when nothing changes.
  void fit(const Observations& seen, int most_steps);

  double predict(const Observation& row) const;
  /// The mean of the logarithms of the factors by which it misses.
  double error(const Observations& seen) const;

  double fixed = 0;
  std::vector<double> layer_fixed;
  std::vector<double> paces;
  std::vector<double> features_per_km2;  ///< By layer.
  std::vector<LocationFit> grids;        ///< None, one for all layers, or one for each.

 private:
  std::size_t grid_of(const Term& term) const { return grids.size() == 1 ? 0 : term.layer; }
  /// Tiles or features, before the request's limit on those.
  double amount(const Term& term, const Observation& row) const;
  double seconds(const Term& term, const Observation& row) const;
  std::vector<Pull> pulls(const Observations& seen) const;
  /// Returns the largest relative change.
  double fit_times(const Observations& seen);
  void fit_grids(const Observations& seen);
  void fit_densities(const Observations& seen);
};

}  // namespace tilegate::analysis
