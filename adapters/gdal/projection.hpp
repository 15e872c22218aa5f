#pragma once

#include <cpl_error.h>
#include <ogr_spatialref.h>

#include <memory>
#include <optional>

#include "tilegate/cost/crs.hpp"

namespace tilegate::gdal {

/// While it lives, GDAL's errors on this thread reach neither the host's handler nor its last
/// error.
class QuietErrors {
 public:
  QuietErrors() = default;
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;

 private:
  CPLErrorStateBackuper last_error_;
  CPLErrorHandlerPusher handler_{CPLQuietErrorHandler};
};

/// One CRS and its transformation to WGS 84. For one thread at a time.
class Projection {
 public:
  explicit Projection(const OGRSpatialReference& crs);

  /// None unless it is geographic or projected.
  const std::optional<CrsFacts>& facts() const { return facts_; }

  /// As `CrsResolver::to_wgs84`. Needs `facts()`.
  std::optional<GeoBox> to_wgs84(Box box);

 private:
  void prepare(bool shifts_datum);
  std::optional<GeoBox> transform(const Box& box);

  OGRSpatialReference crs_;
  std::optional<CrsFacts> facts_;
  std::optional<bool> shifts_datum_;  ///< None until `transformation_` is prepared.
  std::unique_ptr<OGRCoordinateTransformation> transformation_;
  double degrees_per_unit_ = 1;  ///< Of what `transformation_` gives.
  double prime_meridian_ = 0;
};

}  // namespace tilegate::gdal
