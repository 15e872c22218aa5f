// WMS and WMTS.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "protocols/services.hpp"
#include "protocols/tiles.hpp"

namespace tilegate::protocols {
namespace {

/// Clients ask for square pixels, so a reading that gives them settles an unknown axis order. The
/// other order covers as much ground with as many pixels.
void prefer_square_pixels(std::vector<Footprint>& footprints, const MapRequest& request) {
  const auto is_square = [&request](const Footprint& ground) {
    const double ratio = ground.width / static_cast<double>(request.width) /
                         (ground.height / static_cast<double>(request.height));
    return std::abs(ratio - 1) < 0.02;
  };
  bool has_square_in_degrees = false;
  bool has_square_in_metres = false;
  for (const Footprint& ground : footprints) {
    if (is_square(ground)) (ground.bounds ? has_square_in_degrees : has_square_in_metres) = true;
  }
  const auto is_ruled_out = [&](const Footprint& ground) {
    return (ground.bounds ? has_square_in_degrees : has_square_in_metres) && !is_square(ground);
  };
  footprints.erase(std::remove_if(footprints.begin(), footprints.end(), is_ruled_out),
                   footprints.end());
}

Region place_view(Source& source, const Box& box, std::string_view crs, AxisOrder order,
                  const MapRequest& request) {
  Region region = source.place_either_way(box, crs, order);
  if (region.footprints.size() > 1 && box.min_x < box.max_x && box.min_y < box.max_y) {
    prefer_square_pixels(region.footprints, request);
  }
  return region;
}

/// The size and box of the map that is drawn or queried.
void read_view(Source& source, MapRequest& request) {
  request.width = source.size("WIDTH");
  request.height = source.size("HEIGHT");
  request.region = read_wms_box(source, "BBOX", request);
}

/// QGIS Server then exports the features in the box, and needs no size.
bool asks_for_dxf(Source& source) {
  const absl::Span<const Parameter> formats = source.parameters().candidates("FORMAT");
  return source.server_may_be(ServerSoftware::qgis) &&
         std::any_of(formats.begin(), formats.end(), [](const auto& given) {
           return given.is("FORMAT") && equals_ignoring_case(given.value, "application/dxf");
         });
}

/// Each frame is a map, with another value for the parameter that `aparam` names.
void add_frames(Source& source, MapRequest& request) {
  const std::string_view animated = source.text("aparam");
  const std::string_view values = source.text("avalues");
  if (is_named(animated, {"width", "height", "buffer", "sld", "sld_body"})) {
    source.refuse("aparam", "names a parameter whose frames cannot be priced");
  }
  if (is_named(animated, {"bbox", "srs", "crs"})) request.region.footprints.clear();
  if (is_named(animated, {"layers"})) request.every_layer = true;
  char previous = ' ';
  for (const char sign : values) {
    if (sign == ',' && previous != '\\') ++request.repetitions;
    previous = sign;
  }
}

/// GeoServer reads and draws all that lies within `BUFFER` pixels of the map.
void add_buffer(Source& source, MapRequest& request) {
  if (!source.server_may_be(ServerSoftware::geoserver)) return;
  const std::int64_t buffer = std::min(source.integer("BUFFER").value_or(0), kMaxInt32);
  if (buffer <= 0 || request.width == 0 || request.height == 0) return;
  const auto growth = [buffer](std::int64_t pixels) {
    return static_cast<double>(pixels + 2 * buffer) / static_cast<double>(pixels);
  };
  for (Footprint& ground : request.region.footprints) {
    ground.width *= growth(request.width);
    ground.height *= growth(request.height);
  }
  request.width += 2 * buffer;
  request.height += 2 * buffer;
}

/// A layer of an SLD document, which is drawn once for each of its styles.
struct StyledLayer {
  std::string_view name;  ///< Points into the document.
  std::size_t styles;     ///< At least 1.
};

/// Returns none, and refuses the reading, if they have more than `kMaxLayers` styles in all.
std::vector<StyledLayer> read_sld_layers(Source& source, const XmlNodes& documents) {
  std::vector<StyledLayer> layers;
  std::size_t total = 0;
  for (const XmlNode sld : documents) {
    for (const XmlNode layer : child_elements(sld)) {
      if (!is_named(local_name(layer), {"NamedLayer", "UserLayer"})) continue;
      const std::size_t styles = elements_at(source, layer, "UserStyle").size() +
                                 elements_at(source, layer, "NamedStyle").size();
      layers.push_back({text_at(source, layer, "Name"), std::max<std::size_t>(styles, 1)});
      total += layers.back().styles;
      if (total <= kMaxLayers) continue;
      source.refuse("SLD_BODY", fmt::format("names more than {} layers", kMaxLayers));
      return {};
    }
  }
  return layers;
}

/// A style may draw layers that `LAYERS` does not name, or one of them many times.
void add_styled_layers(Source& source, XmlNode posted_style, MapRequest& request) {
  if (source.has("SLD") || source.has("SLD_URL")) request.every_layer = true;
  const std::string_view body = source.parameters().value("SLD_BODY");
  if (body.empty() && posted_style.empty()) return;
  pugi::xml_document document;
  XmlNodes styles = {posted_style};
  if (posted_style.empty()) {
    if (!parse_xml(source, "SLD_BODY", body, document)) return;
    styles = child_elements(document);
  } else if (!body.empty()) {
    source.refuse("SLD_BODY", "is given twice, as a parameter and as the body");
  }

  absl::flat_hash_map<std::string_view, std::size_t, detail::CaselessHash, detail::CaselessEqual>
      unstyled(request.layers.size());
  for (const std::string_view layer : request.layers) ++unstyled[detail::without_prefix(layer)];
  for (const auto& [layer, times] : read_sld_layers(source, styles)) {
    std::size_t& named = unstyled[detail::without_prefix(layer)];
    const std::size_t covered = std::min(named, times);
    named -= covered;
    add_layer(source.reading(), "SLD_BODY", source.reading().text.keep(layer), times - covered,
              request);
  }
}

Tile read_wmts_tile(Source& source) {
  source.require({"TILEMATRIX"});
  return read_tile(source, source.text("TILEMATRIXSET"), {"TILEMATRIX", source.text("TILEMATRIX")},
                   {"TILEROW", source.text("TILEROW")}, {"TILECOL", source.text("TILECOL")});
}

}  // namespace

void add_xml_map_layers(Source& source, XmlNode root, MapRequest& request) {
  for (const auto& [list, styles] :
       read_sld_layers(source, elements_at(source, root, "StyledLayerDescriptor"))) {
    for (const std::string_view layer : split(source.reading().text.keep(list), ",")) {
      if (!add_layer(source.reading(), "LAYERS", layer, styles, request)) return;
    }
  }
}

Region read_wms_box(Source& source, std::string_view name, const MapRequest& request) {
  const std::string_view corners = source.text(name);
  if (corners.empty()) return {};
  const std::optional<Box> box = source.box(name, split(corners, ","));
  if (!box) return {};

  // The version says which of the two is read, and the axis order. Lenient servers read either.
  const std::string_view srs = source.text("SRS");
  const std::string_view crs = source.text("CRS");
  const std::string_view wmtver = source.text("WMTVER");
  const int version = source.parameters().has("VERSION") ? source.version() : parse_version(wmtver);
  const bool is_certain = version >= 10 && version <= 13 && version != 12 &&
                          (wmtver.empty() || parse_version(wmtver) == version);
  const bool is_1_3 = is_certain ? version == 13 : !crs.empty();
  std::string_view first = is_1_3 ? crs : srs;
  const std::string_view second = is_1_3 ? srs : crs;
  if (first.empty()) first = second;

  const AxisOrder order = is_1_3 ? AxisOrder::authority : AxisOrder::east_north;
  const AxisOrder other_order = is_1_3 ? AxisOrder::east_north : AxisOrder::authority;
  Region region = place_view(source, *box, first, order, request);
  if (!is_certain) add_readings(region, place_view(source, *box, first, other_order, request));
  if (second.empty() || equals_ignoring_case(first, second)) return region;
  for (const AxisOrder either : {order, other_order}) {
    add_readings(region, place_view(source, *box, second, either, request));
  }
  return region;
}

void add_map_layers(Source& source, XmlNode posted_style, MapRequest& request) {
  const std::string_view layers = source.text("LAYERS");
  source.add_layers("LAYERS", split(layers, ","), request);
  // QGIS Server draws these too, though a layer only once.
  if (source.server_may_be(ServerSoftware::qgis) && source.text("LAYER") != layers) {
    request.every_layer = request.layers.empty() && !source.server_is(ServerSoftware::qgis);
    source.add_layers("LAYER", request);
  }
  add_styled_layers(source, posted_style, request);
}

MapRequest read_get_map(Source& source, XmlNode posted_style) {
  MapRequest request(RequestKind::map);
  add_map_layers(source, posted_style, request);
  read_view(source, request);
  add_buffer(source, request);
  if (!asks_for_dxf(source)) {
    source.require({"WIDTH", "HEIGHT", "BBOX"});
    return request;
  }
  MapRequest exported = request;
  exported.kind = RequestKind::features;
  exported.feature_export = true;
  exported.every_layer = exported.every_layer || exported.layers.empty();
  if (request.width == 0 || source.server_is(ServerSoftware::qgis)) return exported;
  return combine({std::move(exported), std::move(request)});  // MapServer can draw a DXF too.
}

MapRequest read_reflected_map(Source& source) {
  MapRequest request(RequestKind::map);
  add_map_layers(source, {}, request);
  read_view(source, request);
  add_buffer(source, request);
  add_frames(source, request);
  return request;
}

MapRequest read_get_legend_graphic(Source& source) {
  constexpr std::int64_t kUsualSide = 20;
  const auto side = [&](std::string_view name, std::string_view of_map) {
    return std::max(source.has(name) ? source.size(name) : kUsualSide, source.size(of_map));
  };
  const std::int64_t width = side("WIDTH", "SRCWIDTH");
  const std::int64_t height = side("HEIGHT", "SRCHEIGHT");
  // Each of these makes a server go through the features.
  const bool reads_features =
      equals_ignoring_case(source.text("SHOWFEATURECOUNT"), "true") ||
      (source.has("BBOX") && (source.has("SRCWIDTH") || source.server_is(ServerSoftware::qgis)));
  if (tile_scale(width, height) <= 1 && !reads_features) return RequestKind::other;

  MapRequest image(RequestKind::map);
  source.add_layers("LAYER", image);
  if (source.text("LAYERS") != source.text("LAYER")) source.add_layers("LAYERS", image);
  image.width = width;
  image.height = height;
  image.region = read_wms_box(source, "BBOX", image);
  return combine({RequestKind::other, std::move(image)});
}

MapRequest read_get_feature_info(Source& source) {
  MapRequest request(RequestKind::feature_info);
  source.add_layers("QUERY_LAYERS", request);
  if (source.has("TILEMATRIX")) {
    source.add_layers("LAYER", request);
    request.tile = read_wmts_tile(source);
    request.names_a_tile = true;
  }
  request.every_layer = request.layers.empty();
  read_view(source, request);
  if (const std::int64_t count = source.size("FEATURE_COUNT"); count > 0) request.count = count;
  if (!starts_with_ignoring_case(source.text("RADIUS"), "bbox")) return request;

  // MapServer then returns all that the box holds, whatever the count.
  MapRequest all_in_box = request;
  all_in_box.kind = RequestKind::features;
  all_in_box.count.reset();
  return combine({std::move(request), std::move(all_in_box)});
}

MapRequest read_get_tile(Source& source) {
  MapRequest request(read_wmts_tile(source));
  source.add_layers("LAYER", request);
  return request;
}

}  // namespace tilegate::protocols
