#pragma once

// The tile grids that are built in, by the names that servers give them.

#include <initializer_list>
#include <string_view>

#include "tilegate/cost/detail/crs_code.hpp"
#include "tilegate/cost/detail/names.hpp"

namespace tilegate::detail {

inline bool names_geodetic_quad(std::string_view name) {
  return is_named(name, {"geodetic", "WorldCRS84Quad", "WGS1984Quad", "InspireCRS84Quad", "WGS84",
                         "GlobalCRS84Geometric", "global-geodetic", "4326"}) ||
         is_one_of(crs_code(name), {kLatLon, kLonLat});
}

inline bool names_web_mercator_quad(std::string_view name) {
  return is_named(name, {"webmercator", "WebMercatorQuad", "GoogleMapsCompatible",
                         "global-mercator", "GLOBAL_WEBMERCATOR", "3857"}) ||
         crs_code(name) == kWebMercator;
}

}  // namespace tilegate::detail
