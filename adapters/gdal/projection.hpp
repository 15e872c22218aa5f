#pragma once

#include <cpl_error.h>
#include <ogr_spatialref.h>

#include <memory>
#include <optional>
#include <string>

#include "tilegate/cost/crs.hpp"

namespace tilegate::gdal {

/// While it lives, GDAL's errors on this thread reach neither the host's handler nor its last
/// error.
class QuietErrors {
 public:
  QuietErrors() { CPLPushErrorHandler(CPLQuietErrorHandler); }
  ~QuietErrors() {
    CPLPopErrorHandler();
    CPLErrorSetState(type_, number_, message_.c_str());
  }
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;

 private:
  CPLErr type_ = CPLGetLastErrorType();
  CPLErrorNum number_ = CPLGetLastErrorNo();
  std::string message_ = CPLGetLastErrorMsg();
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
  struct Destroy {
    void operator()(OGRCoordinateTransformation* transformation) const {
      OGRCoordinateTransformation::DestroyCT(transformation);
    }
  };

  void prepare(bool shifts_datum);
  std::optional<GeoBox> transform(const Box& box);

  OGRSpatialReference crs_;
  std::optional<CrsFacts> facts_;
  std::optional<bool> shifts_datum_;  ///< None until `transformation_` is prepared.
  std::unique_ptr<OGRCoordinateTransformation, Destroy> transformation_;
  double degrees_per_unit_ = 1;  ///< Of what `transformation_` gives.
  double prime_meridian_ = 0;
};

}  // namespace tilegate::gdal
