#pragma once

// From response times to the time that each layer takes, by zoom and by place.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/calibrate/samples.hpp"

namespace tilegate::analysis {

struct LayerFit {
  struct Level {
    std::uint64_t requests = 0;
    double seconds = 0;  ///< For a tile of 256 pixels, or for one feature.
  };

  std::map<int, Level> levels;  ///< By zoom; only those that were asked for.
  bool seen_alone = false;      ///< If not, its part of a time is inferred from other layers'.
  Level feature;
  double features_per_km2 = 0;
  double fixed_seconds = 0;
  std::optional<LocationWeights> by_location;  ///< If it has one of its own.

  /// The zooms from the first to the last one seen that have fewer than `enough` requests.
  std::vector<int> sparse_zooms(std::uint64_t enough) const;

  /// Seconds a tile from the first zoom with `enough` requests to the last, with the thin ones
  /// between them interpolated. Empty if no zoom has enough.
  std::map<int, double> table(std::uint64_t enough) const;
};

/// By layer. The empty name is a tile whose address names none.
using LayerFits = std::map<std::string, LayerFit>;

struct DomainFit {
  LayerFits layers;
  double fixed_seconds = 0;
  std::optional<LocationWeights> by_location;  ///< If the layers share one.
  double total_seconds =
      0;  ///< Of all the requests as the fit counts them, which is without stalls.
};

/// `present` is the domain's `cost`. With a `grid_size`, it also fits fixed times, and grids of up
/// to that many cells a side, where those help.
DomainFit fit_domain(const DomainTimes& times, const CostSettings& present,
                     std::optional<std::size_t> grid_size = {});

}  // namespace tilegate::analysis
