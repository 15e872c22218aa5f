#include "analysis/calibrate/location_fit.hpp"

#include <algorithm>
#include <cmath>

namespace tilegate::analysis {
namespace {

/// How many observations the coarser cell's weight is worth.
constexpr double kPriorStrength = 0.15;

/// One step on the logarithm of a weight, by a factor of e at most from the observations.
double moved(double weight, double coarser, const Pull& pull) {
  const double measured = std::max(pull.measured, 0.0) * weight;
  const double predicted = std::max(pull.predicted, 0.0) * weight;
  const double slope = measured - predicted - kPriorStrength * std::log(weight / coarser);
  return weight * std::exp(slope / (std::max(measured, predicted) + kPriorStrength));
}

/// Around all but the outermost half per cent, with round ends.
std::pair<double, double> usual_range(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const double low = values[values.size() / 200];
  const double high = values[values.size() - 1 - values.size() / 200];
  if (high <= low) return {low, low};
  const double steps = std::pow(10, 2 - std::round(std::log10(high - low)));
  return {(std::ceil(low * steps) - 1) / steps, (std::floor(high * steps) + 1) / steps};
}

}  // namespace

LocationFit::LocationFit(LocationWeights grid)
    : grid_(std::move(grid)),
      coarser_(grid_),
      table_(grid_),
      corners_((grid_.weights.size() + 1) * (grid_.weights[0].size() + 1)) {}

std::optional<LocationFit> LocationFit::around(const Observations& seen) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Observation& row : seen.rows) {
    if (!row.box) continue;
    xs.push_back((row.box->min_x + row.box->max_x) / 2);
    ys.push_back((row.box->min_y + row.box->max_y) / 2);
  }
  if (xs.empty()) return std::nullopt;
  const auto [west, east] = usual_range(std::move(xs));
  const auto [south, north] = usual_range(std::move(ys));
  if (west == east || south == north) return std::nullopt;
  LocationWeights grid = {seen.crs, {west, south, east, north}};
  if (seen.crs == detail::kLatLon) {
    grid.extent = {std::max(west, -180.0), std::max(south, -90.0), std::min(east, 180.0),
                   std::min(north, 90.0)};
  }
  const auto cells = [longer = std::max(east - west, north - south)](double length) {
    return static_cast<std::size_t>(std::max(std::round(4 * length / longer), 1.0));
  };
  grid.weights.assign(cells(north - south), std::vector(cells(east - west), 1.0));
  return LocationFit(std::move(grid));
}

void LocationFit::refine() {
  LocationWeights finer = grid_;
  finer.weights.clear();
  for (const std::vector<double>& row : grid_.weights) {
    std::vector<double> doubled;
    for (const double weight : row) doubled.insert(doubled.end(), 2, weight);
    finer.weights.insert(finer.weights.end(), 2, doubled);
  }
  *this = LocationFit(std::move(finer));
}

void LocationFit::add(const Box& box, const Pull& pull) {
  const double inside = table_.for_each_block(box, [&](const auto& rows, const auto& columns) {
    const auto cells = static_cast<double>((rows.end - rows.first) * (columns.end - columns.first));
    const double share = rows.share * columns.share / cells;
    corner(rows.first, columns.first).add(pull, share);
    corner(rows.first, columns.end).add(pull, -share);
    corner(rows.end, columns.first).add(pull, -share);
    corner(rows.end, columns.end).add(pull, share);
  });
  outside_.add(pull, 1 - inside);
}

void LocationFit::update() {
  std::vector<Pull> above(grid_.weights[0].size());
  for (std::size_t row = 0; row < grid_.weights.size(); ++row) {
    Pull in_row;
    for (std::size_t column = 0; column < above.size(); ++column) {
      in_row.add(corner(row, column), 1);
      above[column].add(in_row, 1);
      double& weight = grid_.weights[row][column];
      weight = moved(weight, coarser_.weights[row][column], above[column]);
    }
  }
  grid_.outside = moved(grid_.outside, coarser_.outside, std::exchange(outside_, {}));
  std::fill(corners_.begin(), corners_.end(), Pull{});
  table_ = detail::LocationTable(grid_);
}

}  // namespace tilegate::analysis
