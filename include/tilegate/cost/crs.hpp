#pragma once

#include <optional>
#include <string_view>

#include "tilegate/cost/geo_box.hpp"

namespace tilegate {

/// Two corners in the units of some coordinate reference system (CRS).
struct Box {
  double min_x = 0;
  double min_y = 0;
  double max_x = 0;
  double max_y = 0;
};

/// What pricing needs to know of a CRS.
struct CrsFacts {
  double metres_per_unit = 1;  ///< 111,319.49 for degrees.
  bool geographic = false;     ///< Its axes are longitude and latitude.
  bool north_first = false;    ///< Its authority puts the northing or latitude first.
};

/// Knows the CRSs that the library does not: all but EPSG:4326, CRS:84 and Web Mercator.
///
/// A `code` is an authority and its code, such as `EPSG:27700`: upper-case letters, digits and
/// underscores around one colon, whatever the request's spelling. Calls come from any thread while
/// a request is read, so they must not wait for a network.
class CrsResolver {
 public:
  virtual ~CrsResolver() = default;

  /// None if the CRS is not known.
  virtual std::optional<CrsFacts> describe(std::string_view code) const noexcept = 0;

  /// The least box that holds all of `box`, whose x is the easting or longitude. None if some of
  /// `box` cannot be transformed.
  virtual std::optional<GeoBox> to_wgs84(std::string_view code, const Box& box) const noexcept = 0;
};

}  // namespace tilegate
