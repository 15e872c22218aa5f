#pragma once

// From response times to the time that a tile of each layer takes at each zoom.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/calibrate/samples.hpp"

namespace tilegate::analysis {

struct LayerFit {
  struct Level {
    std::uint64_t requests = 0;
    double seconds = 0;  ///< For a tile of 256 pixels.
  };

  std::map<int, Level> levels;  ///< By zoom; only those that were asked for.
  bool seen_alone = false;      ///< If not, its part of a time is inferred from other layers'.

  /// The zooms from the first to the last one seen that have fewer than `enough` requests.
  std::vector<int> sparse_zooms(std::uint64_t enough) const;

  /// Seconds a tile from the first zoom with `enough` requests to the last, with the thin ones
  /// between them interpolated. Empty if no zoom has enough.
  std::map<int, double> table(std::uint64_t enough) const;
};

/// By layer. The empty name is a tile whose address names none.
using LayerFits = std::map<std::string, LayerFit>;

/// Groups in `listed`, the policy's layers, are opened into their members.
LayerFits fit_layers(const DomainTimes& times, const detail::LayerCosts& listed);

/// The time of all the requests as a fit counts it, which is without stalls.
double fitted_seconds(const DomainTimes& times);

}  // namespace tilegate::analysis
