#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "tilegate/cost/standard_cost_model.hpp"

namespace tilegate::test {

inline Units cost_of(const MapRequest& request, const CostSettings& settings = {}) {
  return StandardCostModel(settings).estimate(request).price.quota;
}

inline MapRequest of_layers(MapRequest request, std::initializer_list<std::string_view> layers) {
  request.layers = layers;
  return request;
}

inline MapRequest map_at_zoom(int zoom, std::int64_t width, std::int64_t height) {
  MapRequest request(RequestKind::map);
  request.width = width;
  request.height = height;
  const double resolution = web_mercator_resolution(zoom);
  request.region = locate(
      {0, 0, static_cast<double>(width) * resolution, static_cast<double>(height) * resolution},
      "EPSG:3857");
  return request;
}

inline MapRequest in_degrees(RequestKind kind, const Box& box) {
  MapRequest request(kind);
  request.region = locate(box, "CRS:84");
  return request;
}

inline MapRequest features_in(const Box& box, std::optional<std::int64_t> count = {}) {
  MapRequest request = in_degrees(RequestKind::features, box);
  request.count = count;
  return request;
}

inline constexpr Box kWorld = {-180, -90, 180, 90};

}  // namespace tilegate::test
