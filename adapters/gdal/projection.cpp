#include "projection.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "tilegate/cost/geo_box.hpp"

namespace tilegate::gdal {
namespace {

/// Points along each side of a box, and so how closely its curved outline is followed.
constexpr int kSteps = 22;
constexpr int kOutlinePoints = 4 * (kSteps + 1);

struct Points {
  std::vector<double> x;
  std::vector<double> y;
};

/// The outline of the box, as a closed ring.
Points outline(const Box& box) {
  Points points;
  const auto side = [&points](double from_x, double from_y, double to_x, double to_y) {
    for (int step = 0; step <= kSteps; ++step) {
      points.x.push_back(from_x + (to_x - from_x) * step / kSteps);
      points.y.push_back(from_y + (to_y - from_y) * step / kSteps);
    }
  };
  side(box.min_x, box.min_y, box.max_x, box.min_y);
  side(box.max_x, box.min_y, box.max_x, box.max_y);
  side(box.max_x, box.max_y, box.min_x, box.max_y);
  side(box.min_x, box.max_y, box.min_x, box.min_y);
  return points;
}

}  // namespace

Projection::Projection(const OGRSpatialReference& crs) : crs_(crs) {
  if (crs_.IsEmpty() || (crs_.IsGeographic() == 0 && crs_.IsProjected() == 0)) return;
  crs_.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  CrsFacts& facts = facts_.emplace();
  facts.geographic = crs_.IsGeographic() != 0;
  facts.north_first = crs_.GetDataAxisToSRSAxisMapping().front() == 2;
  facts.metres_per_unit =
      facts.geographic ? crs_.GetAngularUnits() * detail::kEquatorRadius : crs_.GetLinearUnits();
}

void Projection::prepare(bool shifts_datum) {
  OGRSpatialReference target;
  if (shifts_datum) {
    target.importFromEPSG(4326);
  } else {
    target.CopyGeogCSFrom(&crs_);
  }
  target.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  degrees_per_unit_ = shifts_datum ? 1 : target.GetAngularUnits() / detail::kRadiansPerDegree;
  prime_meridian_ = target.GetPrimeMeridian();
  transformation_.reset(OGRCreateCoordinateTransformation(&crs_, &target));
  shifts_datum_ = shifts_datum;
}

std::optional<GeoBox> Projection::to_wgs84(Box box) {
  const bool shifts_datum = OSRGetPROJEnableNetwork() == 0;
  if (shifts_datum_ != shifts_datum) prepare(shifts_datum);
  if (!transformation_) return std::nullopt;

  if (facts_->geographic) {
    // Clients ask for more than the globe.
    const double quarter = 90 * detail::kMetresPerDegree / facts_->metres_per_unit;
    box.min_y = std::clamp(box.min_y, -quarter, quarter);
    box.max_y = std::clamp(box.max_y, -quarter, quarter);
    if (box.max_x - box.min_x >= 4 * quarter) {
      box.min_x = -2 * quarter;
      box.max_x = 2 * quarter;
    }
  }
  // Past the size of the globe a projection repeats itself between the points of the outline.
  const double most = 1.01 * 360 * detail::kMetresPerDegree / facts_->metres_per_unit;
  const bool fits = box.max_x - box.min_x <= most && box.max_y - box.min_y <= most;
  if (!fits) return std::nullopt;
  const std::optional<GeoBox> bounds = transform(box);

  // A box may also hold both poles, or all but a spot on the far side, inside a small outline.
  const double km_per_unit = facts_->metres_per_unit / 1000;
  const double plane_km2 =
      (box.max_x - box.min_x) * km_per_unit * (box.max_y - box.min_y) * km_per_unit;
  if (bounds && !facts_->geographic && plane_km2 > detail::shared_km2({}, {}) / 4) {
    return detail::longitude_span(bounds->west, bounds->east) < 360 ? GeoBox{} : bounds;
  }
  return bounds;
}

// GDAL's `TransformBounds` passes over the points that fail, which would shrink a box that reaches
// beyond its projection, and builds an inverse transformation at every call.
std::optional<GeoBox> Projection::transform(const Box& box) {
  Points points = outline(box);
  points.x.push_back((box.min_x + box.max_x) / 2);
  points.y.push_back((box.min_y + box.max_y) / 2);
  const std::size_t centre = kOutlinePoints;
  std::vector<int> succeeded(points.x.size());
  transformation_->Transform(kOutlinePoints + 1, points.x.data(), points.y.data(), nullptr,
                             succeeded.data());
  for (std::size_t i = 0; i <= centre; ++i) {
    points.x[i] = points.x[i] * degrees_per_unit_ + prime_meridian_;
    points.y[i] *= degrees_per_unit_;
    if (succeeded[i] == 0 || !std::isfinite(points.x[i] + points.y[i])) return std::nullopt;
  }

  // Longitudes are followed without a jump at the antimeridian.
  double longitude = points.x[0];
  GeoBox bounds = {longitude, points.y[centre], longitude, points.y[centre]};
  for (std::size_t i = 1; i < centre; ++i) {
    longitude += std::remainder(points.x[i] - longitude, 360);
    bounds = {std::min(bounds.west, longitude), std::min(bounds.south, points.y[i]),
              std::max(bounds.east, longitude), std::max(bounds.north, points.y[i])};
  }
  // An outline that goes round the globe holds a pole. Which one is plain within a hemisphere.
  if (std::abs(longitude - points.x[0]) > 180) {
    return GeoBox{-180, bounds.south > 0 ? bounds.south : -90, 180,
                  bounds.north < 0 ? bounds.north : 90};
  }
  return detail::wrapped(bounds);
}

}  // namespace tilegate::gdal
