#pragma once

#include <optional>
#include <vector>

#include "analysis/calibrate/observations.hpp"
#include "tilegate/cost/detail/location_table.hpp"

namespace tilegate::analysis {

/// How observations pull on one unknown. Each adds the unknown's share of its predicted time to
/// `predicted`, and that times the ratio of its measured to its predicted time to `measured`.
struct Pull {
  void add(const Pull& other, double times) {
    measured += other.measured * times;
    predicted += other.predicted * times;
  }

  double measured = 0;
  double predicted = 0;
};

/// The weights of one `by_location`, while they are fitted. A cell with few observations stays near
/// the weight of the coarser cell that it came from.
class LocationFit {
 public:
  /// A few cells of weight 1, over where the observations are. None if they are all in one place.
  static std::optional<LocationFit> around(const Observations& seen);

  const LocationWeights& grid() const { return grid_; }
  std::size_t side() const { return std::max(grid_.weights.size(), grid_.weights[0].size()); }
  double weight(const std::optional<Box>& box) const {
    return box ? table_.mean(*box) : table_.weight({});
  }

  /// Splits each cell into four.
  void refine();

  /// `pull` is what a weight of 1 over the whole box would feel.
  void add(const Box& box, const Pull& pull);
  /// Moves each weight as it has been pulled since the last call.
  void update();

 private:
  explicit LocationFit(LocationWeights grid);

  Pull& corner(std::size_t row, std::size_t column) {
    return corners_[row * (grid_.weights[0].size() + 1) + column];
  }

  LocationWeights grid_;
  LocationWeights coarser_;  // In the same cells.
  detail::LocationTable table_;
  // A cell's pull is the sum of the corners above and to the left of it.
  std::vector<Pull> corners_;
  Pull outside_;
};

}  // namespace tilegate::analysis
