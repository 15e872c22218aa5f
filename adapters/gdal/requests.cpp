#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "projection.hpp"
#include "tilegate/cost/detail/weight_table.hpp"
#include "tilegate/gdal.hpp"

namespace tilegate::gdal {
namespace {

/// `box` is in the order of the data's axes.
Region place_in_data(Box box, OGRSpatialReferenceH handle, const CrsResolver& resolver) {
  if (handle == nullptr) return locate(box, "");
  const OGRSpatialReference& crs = *OGRSpatialReference::FromHandle(handle);
  const std::optional<CrsFacts> facts = Projection(crs).facts();
  if (!facts) return locate(box, "");
  const bool keeps_authority_order = crs.GetDataAxisToSRSAxisMapping().front() == 1;
  if (facts->north_first == keeps_authority_order) box = detail::transposed(box);

  const char* authority = crs.GetAuthorityName(nullptr);
  const char* code = crs.GetAuthorityCode(nullptr);
  if (authority != nullptr && code != nullptr) {
    const std::string name = detail::crs_code(std::string(authority) + ":" + code);
    if (detail::facts_of(name, &resolver)) return locate(box, name, &resolver);
  }
  return {{detail::plane_footprint(box, facts->metres_per_unit)}};
}

}  // namespace

MapRequest raster_request(GDALDatasetH dataset, const RasterWindow& window,
                          const CrsResolver& resolver) {
  const QuietErrors quiet;
  MapRequest request(RequestKind::coverage);
  const auto pixels = [](std::int64_t buffer, double size) {
    return buffer > 0 ? buffer : std::max<std::int64_t>(1, detail::whole_units(size));
  };
  request.width = pixels(window.buffer_width, window.x_size);
  request.height = pixels(window.buffer_height, window.y_size);

  std::array<double, 6> to_map{};
  if (GDALGetGeoTransform(dataset, to_map.data()) != CE_None) return request;
  Box box = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const double column : {window.x_offset, window.x_offset + window.x_size}) {
    for (const double row : {window.y_offset, window.y_offset + window.y_size}) {
      double x = 0;
      double y = 0;
      GDALApplyGeoTransform(to_map.data(), column, row, &x, &y);
      box = {std::min(box.min_x, x), std::min(box.min_y, y), std::max(box.max_x, x),
             std::max(box.max_y, y)};
    }
  }
  request.region = place_in_data(box, GDALGetSpatialRef(dataset), resolver);
  return request;
}

MapRequest vector_request(OGRLayerH layer, std::optional<std::int64_t> limit,
                          const CrsResolver& resolver) {
  const QuietErrors quiet;
  MapRequest request(RequestKind::features);
  request.layers.push_back(OGR_L_GetName(layer));
  request.count = limit;
  if (OGRGeometryH filter = OGR_L_GetSpatialFilter(layer)) {
    OGREnvelope envelope;
    OGR_G_GetEnvelope(filter, &envelope);
    request.region = place_in_data({envelope.MinX, envelope.MinY, envelope.MaxX, envelope.MaxY},
                                   OGR_L_GetSpatialRef(layer), resolver);
  }
  return request;
}

}  // namespace tilegate::gdal
