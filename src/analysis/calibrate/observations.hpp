#pragma once

// Timed requests, in the terms of the price formulas.

#include <optional>
#include <string>
#include <vector>

#include "analysis/calibrate/samples.hpp"
#include "tilegate/cost/crs.hpp"

namespace tilegate::analysis {

/// One layer's part in a request.
struct Term {
  std::size_t layer = 0;  ///< An index into `Observations::layers`.
  std::size_t pace = 0;   ///< An index into `Observations::paces`.
  double size = 0;        ///< Tiles of 256 pixels, or square kilometres for features.
  std::optional<double> most_features = {};  ///< Set for features.
};

struct Observation {
  double seconds = 0;
  double requests = 0;     ///< How many it stands for.
  std::size_t kind = 0;    ///< Observations of one `RenderKind` are together, and share this.
  std::optional<Box> box;  ///< In the CRS of the grids; none if it cannot be placed.
  std::vector<Term> terms;
};

/// What is to be fitted, and the observations to fit it to.
class Observations {
 public:
  /// The unknown time of a layer's tile at one zoom, or of one of its features.
  struct Pace {
    std::size_t layer = 0;
    int zoom = 0;
    std::uint64_t requests = 0;
  };

  struct Layer {
    std::string name;             ///< Empty for a tile whose address names none.
    double features_per_km2 = 0;  ///< The policy's.
    bool seen_alone = false;
  };

  /// `present` is the domain's `cost`. Its groups are opened into their members.
  Observations(const DomainTimes& times, const CostSettings& present);

  /// The same unknowns, with only every fifth observation, or with only the others.
  Observations part(bool held_out) const;

  std::vector<Observation> rows;
  std::vector<Layer> layers;
  std::vector<Pace> paces;
  std::string crs;  ///< The one in which most requests can be placed.
};

}  // namespace tilegate::analysis
