#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/inline_list.hpp"

namespace tilegate::detail {

inline constexpr std::size_t kMaxLocationSide = 256;

/// The edges of a tile of Web Mercator or of the geodetic quad. None on any other grid, and outside
/// the grid, where servers may wrap.
inline std::optional<GeoBox> tile_bounds(const Tile& tile) {
  const bool is_geodetic = tile.resolution != 0;
  if (tile.z < 0 || tile.z > kMaxZoom) return std::nullopt;
  if (is_geodetic && tile.resolution != geodetic_resolution(tile.z)) return std::nullopt;
  const std::int64_t rows = std::int64_t{1} << tile.z;
  const std::int64_t columns = is_geodetic ? 2 * rows : rows;
  if (tile.x < 0 || tile.x >= columns || tile.y < 0 || tile.y >= rows) return std::nullopt;
  const auto longitude = [columns](std::int64_t column) {
    return 360 * static_cast<double>(column) / static_cast<double>(columns) - 180;
  };
  const auto latitude = [&](std::int64_t row) {
    const double height = 1 - 2 * static_cast<double>(row) / static_cast<double>(rows);
    return is_geodetic ? 90 * height : std::atan(std::sinh(kPi * height)) / kRadiansPerDegree;
  };
  const std::int64_t row = tile.rows_from_south ? rows - 1 - tile.y : tile.y;
  return GeoBox{longitude(tile.x), latitude(row + 1), longitude(tile.x + 1), latitude(row)};
}

/// Where a request is, by one reading of it.
struct Place {
  static Place of(const Tile& tile) { return {tile_bounds(tile)}; }
  /// What a `CrsResolver` said is left out, so that every host works out the same weight.
  static Place of(const Footprint& ground, std::string_view crs) {
    return ground.box ? Place{std::nullopt, ground.box, crs} : Place{ground.bounds};
  }

  std::optional<GeoBox> bounds = {};  ///< If the library knows its CRS.
  std::optional<Box> box = {};        ///< Otherwise in the units of `crs`, in either axis order.
  std::string_view crs = {};
};

/// A grid of weights, whose mean over any box takes constant time. Immutable.
class LocationTable {
 public:
  /// Cells from `first` up to `end`, which make up `share` of one side of a box.
  struct Span {
    std::size_t first;
    std::size_t end;
    double share;
  };
  /// The part cell at each end of a side, and the whole cells between them.
  using Spans = InlineList<Span, 3>;

  explicit LocationTable(const LocationWeights& grid)
      : crs_(crs_code(grid.crs)),
        extent_(grid.extent),
        rows_(grid.weights.size()),
        columns_(grid.weights.empty() ? 0 : grid.weights[0].size()),
        outside_(grid.outside),
        dearest_(grid.outside),
        cells_(rows_ * columns_),
        sums_((rows_ + 1) * (columns_ + 1)) {
    for (std::size_t row = 0; row < rows_; ++row) {
      double in_row = 0;
      for (std::size_t column = 0; column < columns_; ++column) {
        const double weight = column < grid.weights[row].size() ? grid.weights[row][column] : 0;
        cells_[row * columns_ + column] = weight;
        dearest_ = std::max(dearest_, weight);
        in_row += weight;
        sums_[(row + 1) * (columns_ + 1) + column + 1] = sum(row, column + 1) + in_row;
      }
    }
  }

  /// The mean over the place, or the highest weight if it cannot be laid on the grid.
  double weight(const Place& place) const {
    if (place.bounds && (is_in_degrees() || crs_ == kWebMercator)) {
      return mean_across_antimeridian(*place.bounds);
    }
    if (!place.box || place.crs != crs_ || !is_finite(*place.box)) return dearest_;
    // Without a resolver the axis order is not known, so each order that meets the grid counts.
    std::optional<double> most;
    for (const Box& box : {sorted(*place.box), transposed(sorted(*place.box))}) {
      if (meets(box)) most = std::max(most.value_or(0), mean(box));
    }
    return most.value_or(outside_);
  }

  /// `box` is in the grid's CRS, with its corners in order.
  double mean(const Box& box) const {
    double total = 0;
    const double inside = for_each_block(box, [&](const Span& rows, const Span& columns) {
      total += rows.share * columns.share * mean_of_block(rows, columns);
    });
    return total + (1 - inside) * outside_;
  }

  /// Calls `use(rows, columns)` for at most nine blocks of cells. Returns the share of the box that
  /// they cover.
  template <typename Use>
  double for_each_block(const Box& box, Use use) const {
    const double across = static_cast<double>(columns_) / (extent_.max_x - extent_.min_x);
    const double down = static_cast<double>(rows_) / (extent_.max_y - extent_.min_y);
    const Spans columns =
        spans((box.min_x - extent_.min_x) * across, (box.max_x - extent_.min_x) * across, columns_);
    double inside = 0;
    for (const Span& rows :
         spans((extent_.max_y - box.max_y) * down, (extent_.max_y - box.min_y) * down, rows_)) {
      for (const Span& part : columns) {
        use(rows, part);
        inside += rows.share * part.share;
      }
    }
    return inside > 1 - 1e-12 ? 1 : inside;
  }

 private:
  static bool is_finite(const Box& box) {
    return std::isfinite(box.max_x - box.min_x) && std::isfinite(box.max_y - box.min_y);
  }

  /// `from` and `to` count cells.
  static Spans spans(double from, double to, std::size_t cells) {
    // An edge that a client has rounded must not reach into the next cell.
    const auto snapped = [length = to - from](double edge) {
      return std::abs(edge - std::round(edge)) < 1e-6 * length ? std::round(edge) : edge;
    };
    from = snapped(from);
    to = snapped(to);
    Spans found;
    const double low = std::max(from, 0.0);
    const double high = std::min(to, static_cast<double>(cells));
    const bool overlaps = low <= high && low < static_cast<double>(cells);  // False for a NaN.
    if (!overlaps) return found;
    const auto first = static_cast<std::size_t>(low);
    const auto last = static_cast<std::size_t>(std::max(std::ceil(high), 1.0)) - 1;
    const auto add = [&](std::size_t begin, std::size_t end, double length) {
      found.push_back({begin, end, to > from ? length / (to - from) : 1});
    };
    if (last <= first) {
      add(first, first + 1, high - low);
      return found;
    }
    add(first, first + 1, static_cast<double>(first + 1) - low);
    if (last > first + 1) add(first + 1, last, static_cast<double>(last - first - 1));
    add(last, last + 1, high - static_cast<double>(last));
    return found;
  }

  bool is_in_degrees() const { return crs_ == kLatLon || crs_ == kLonLat; }

  bool meets(const Box& box) const {
    return box.min_x <= extent_.max_x && box.max_x >= extent_.min_x && box.min_y <= extent_.max_y &&
           box.max_y >= extent_.min_y;
  }

  double mean_across_antimeridian(const GeoBox& box) const {
    if (box.west <= box.east) return mean(projected(box));
    const double before = 180 - box.west;
    const double after = box.east + 180;
    if (before + after <= 0) return dearest_;
    return (before * mean(projected({box.west, box.south, 180, box.north})) +
            after * mean(projected({-180, box.south, box.east, box.north}))) /
           (before + after);
  }

  Box projected(const GeoBox& box) const {
    if (is_in_degrees()) return {box.west, box.south, box.east, box.north};
    const auto northing = [](double latitude) {
      return kEquatorRadius *
             std::clamp(std::asinh(std::tan(latitude * kRadiansPerDegree)), -kPi, kPi);
    };
    return {box.west * kMetresPerDegree, northing(box.south), box.east * kMetresPerDegree,
            northing(box.north)};
  }

  /// Of the cells above `row` and to the left of `column`.
  double sum(std::size_t row, std::size_t column) const {
    return sums_[row * (columns_ + 1) + column];
  }

  double mean_of_block(const Span& rows, const Span& columns) const {
    const std::size_t count = (rows.end - rows.first) * (columns.end - columns.first);
    if (count == 1) return cells_[rows.first * columns_ + columns.first];  // Sums would round.
    const double total = sum(rows.end, columns.end) - sum(rows.first, columns.end) -
                         sum(rows.end, columns.first) + sum(rows.first, columns.first);
    return std::max(total, 0.0) / static_cast<double>(count);
  }

  std::string crs_;
  Box extent_;
  std::size_t rows_;
  std::size_t columns_;
  double outside_;
  double dearest_;
  std::vector<double> cells_;
  std::vector<double> sums_;
};

}  // namespace tilegate::detail
