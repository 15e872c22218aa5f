// The ArcGIS REST API.

#include <algorithm>
#include <bitset>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "protocols/esri_json.hpp"
#include "protocols/readers.hpp"
#include "protocols/tiles.hpp"
#include "tilegate/cost/detail/weight_table.hpp"

namespace tilegate::protocols {
namespace {

constexpr std::int64_t kDefaultExportSide = 400;
constexpr double kLongestMile = 1853.25;  // Metres.
/// Pixels. Beyond this, `identify` is no click but a query.
constexpr double kWidestClick = 50;

bool is_map_service(std::string_view segment) {
  return is_named(segment, {"MapServer", "FeatureServer", "ImageServer", "VectorTileServer"});
}

/// `7` of `007`, as the server reads it.
std::string_view layer_id(std::string_view id) {
  return is_digits(id) ? id.substr(std::min(id.find_first_not_of('0'), id.size() - 1)) : id;
}

/// A geometry may name its CRS, and so may a parameter beside it.
Region read_esri_region(Source& source, std::string_view geometry_name, std::string_view crs_name) {
  const EsriGeometry geometry = read_esri_geometry(source, geometry_name);
  const std::string beside = read_esri_crs(source, crs_name);
  if (!geometry.box) return {};
  const std::string& crs = geometry.crs.empty() ? beside : geometry.crs;
  Region region = source.place_either_way(*geometry.box, crs, AxisOrder::east_north);
  if (!beside.empty() && beside != crs) {
    add_readings(region, source.place_either_way(*geometry.box, beside, AxisOrder::east_north));
  }
  return region;
}

/// Only `show:` says all that is drawn. `hide:`, `include:` and `exclude:` start from the map's
/// own.
void read_export_layers(Source& source, MapRequest& request) {
  std::string_view list = source.text("layers");
  if (equals_ignoring_case(detail::trim(detail::take_until(list, ':')), "show")) {
    Words ids = split(list, ",");
    std::transform(ids.begin(), ids.end(), ids.begin(), layer_id);
    source.add_layers("layers", ids, request);
  }
  if (!source.has("dynamicLayers")) return;
  // These replace the map's layers, but only where the service allows them.
  request.every_layer = request.layers.empty();
  for (const std::string& id : read_dynamic_layers(source)) {
    source.add_layers("dynamicLayers", {id}, request);
  }
}

MapRequest read_export(Source& source) {
  MapRequest request(RequestKind::map);
  read_export_layers(source, request);
  const Words size = split(source.text("size"), ",");
  if (!size.empty() && size.size() != 2) source.refuse("size", "must be a width and a height");
  request.width = size.size() == 2 ? source.size("size", size[0]) : kDefaultExportSide;
  request.height = size.size() == 2 ? source.size("size", size[1]) : kDefaultExportSide;
  request.region = read_esri_region(source, "bbox", "bboxSR");
  // With a scale, the box gives the centre only.
  if (source.has("mapScale") && source.text("mapScale") != "0") request.region.footprints.clear();
  return request;
}

/// Metres; infinite if it cannot be told. The default unit is the metre or the foot.
double query_distance(Source& source) {
  if (!source.has("distance")) return 0;
  const std::string_view unit = source.text("units");
  const double metres = unit.empty() || is_named(unit, {"esriSRUnit_Meter"}) ? 1
                        : is_named(unit, {"esriSRUnit_Foot"})                ? 0.3048
                        : is_named(unit, {"esriSRUnit_Kilometer"})           ? 1000
                                                                             : kLongestMile;
  return std::abs(parse_number(source.text("distance")).value_or(HUGE_VAL)) * metres;
}

bool geometry_bounds_query(Source& source) {
  const std::string_view relation = source.text("spatialRel");
  const bool touches =
      relation.empty() ||
      is_named(relation,
               {"esriSpatialRelIntersects", "esriSpatialRelEnvelopeIntersects",
                "esriSpatialRelIndexIntersects", "esriSpatialRelContains", "esriSpatialRelWithin",
                "esriSpatialRelCrosses", "esriSpatialRelOverlaps", "esriSpatialRelTouches"});
  return touches && std::isfinite(query_distance(source));
}

/// `layer` is empty for a query of the whole service.
MapRequest read_esri_query(Source& source, std::string_view layer) {
  const auto is_true = [&source](std::string_view name) {
    return equals_ignoring_case(source.text(name), "true");
  };
  MapRequest request(RequestKind::features);
  request.every_layer = layer.empty();
  if (!layer.empty()) source.add_layers("layer", {layer_id(layer)}, request);
  request.count = source.limit("resultRecordCount", source.text("resultRecordCount"));
  request.region = read_esri_region(source, "geometry", "inSR");
  if (!geometry_bounds_query(source)) request.region.footprints.clear();
  grow(request.region, query_distance(source));

  // These read every match, however few records they return.
  if (is_true("returnIdsOnly") || is_true("returnDistinctValues") || source.has("outStatistics")) {
    request.count.reset();
  }
  // Identifiers override every other filter.
  if (const std::size_t ids = count_words(source.text("objectIds"), "[],"); ids > 0) {
    request.count = static_cast<std::int64_t>(ids);
    request.region.footprints.clear();
  } else {
    request.hits_only = (is_true("returnCountOnly") || is_true("returnExtentOnly")) &&
                        !source.has("outStatistics") && !is_true("returnIdsOnly");
  }
  return request;
}

/// `list` is like `0,1`, `[0,1]` or `visible:0,1`. With no id in it, any layer may be read.
MapRequest features_of_layers(Source& source, std::string_view list) {
  MapRequest request(RequestKind::features);
  Words ids = split(detail::without_prefix(list), "[],");
  if (!std::all_of(ids.begin(), ids.end(), is_digits)) ids.clear();
  std::transform(ids.begin(), ids.end(), ids.begin(), layer_id);
  source.add_layers("layers", ids, request);
  request.every_layer = request.layers.empty();
  return request;
}

MapRequest read_identify(Source& source) {
  MapRequest request = features_of_layers(source, source.text("layers"));
  const std::string_view tolerance = source.text("tolerance");
  if (!tolerance.empty() && !(parse_number(tolerance).value_or(HUGE_VAL) <= kWidestClick)) {
    return request;
  }
  request.region = read_esri_region(source, "geometry", "sr");
  const std::vector<Footprint>& footprints = request.region.footprints;
  if (!footprints.empty() && footprints.front().width == 0 && footprints.front().height == 0) {
    request.kind = RequestKind::feature_info;
  }
  return request;
}

/// `createReplica` and `extractChanges`.
MapRequest read_replica(Source& source) {
  MapRequest request = features_of_layers(source, source.text("layers"));
  request.feature_export = true;
  request.region = read_esri_region(source, "geometry", "inSR");
  // It can turn the geometry off for a layer.
  if (source.has("layerQueries")) request.region.footprints.clear();
  return request;
}

/// Which levels `levels` names, as in `1-4,7`. All of them if it cannot be told.
std::bitset<kMaxZoom + 1> exported_levels(Source& source) {
  constexpr double kMetresAPixelAtScale1 = 0.0254 / 96;
  const std::string_view by = source.text("exportBy");
  const auto level = [by](std::string_view text) {
    const double number = parse_number(text).value_or(-1);
    if (number < 0) return -1;
    if (is_named(by, {"scale"})) return nearest_zoom(number * kMetresAPixelAtScale1);
    if (is_named(by, {"resolution"})) return nearest_zoom(number);
    return static_cast<int>(std::min<double>(number, kMaxZoom));
  };
  std::bitset<kMaxZoom + 1> levels;
  WordReader ranges(source.text("levels"), ",");
  for (std::string_view range; !(range = ranges.next()).empty();) {
    const int one = level(detail::trim(detail::take_until(range, '-')));
    const int other = range.empty() ? one : level(detail::trim(range));
    if (one < 0 || other < 0) return levels.set();
    for (int z = std::min(one, other); z <= std::max(one, other); ++z)
      levels.set(detail::zoom_index(z));
  }
  return levels.none() ? levels.set() : levels;
}

MapRequest read_export_tiles(Source& source) {
  Region region;
  // An area of interest takes the extent's place.
  if (!source.has("areaOfInterest") && !is_named(source.text("exportExtent"), {"default"})) {
    region = read_esri_region(source, "exportExtent", "exportExtentSR");
  }
  if (region.footprints.empty()) region.footprints = {{HUGE_VAL, HUGE_VAL}};
  const std::bitset<kMaxZoom + 1> levels = exported_levels(source);
  std::vector<MapRequest> tiles;
  for (int z = 0; z <= kMaxZoom; ++z) {
    Tile tile{z, kUnknownColumn};
    if (!levels[detail::zoom_index(z)] || !place_on_grid(tile, "", source.surroundings())) continue;
    MapRequest& level = tiles.emplace_back(tile);
    const double resolution = tile.resolution > 0 ? tile.resolution : web_mercator_resolution(z);
    const auto across = [resolution](double metres) {
      const double on_earth = std::min(metres, 360 * detail::kMetresPerDegree);
      return static_cast<double>(
          std::max<Units>(detail::whole_units(on_earth / 256 / resolution), 1));
    };
    for (const Footprint& ground : region.footprints) {
      level.repetitions = std::max(level.repetitions, across(ground.width) * across(ground.height));
    }
  }
  return tiles.empty() ? unknown_operation() : combine(std::move(tiles));
}

MapRequest read_esri_tile(Source& source, std::string_view matrix_set, Path address) {
  return read_tile(source, matrix_set, {"level", address[0]}, {"row", address[1]},
                   {"column", address[2].substr(0, address[2].find('.'))});
}

bool is_edit(std::string_view operation) {
  return is_named(operation, {"applyEdits", "addFeatures", "updateFeatures", "deleteFeatures",
                              "append", "calculate", "truncate", "addAttachment",
                              "updateAttachment", "deleteAttachments", "synchronizeReplica"});
}

/// `rest` follows the layer's id.
MapRequest read_esri_layer(Source& source, std::string_view layer, Path rest) {
  if (rest.empty()) return RequestKind::metadata;
  if (is_named(rest[0], {"query"})) return read_esri_query(source, layer);
  // Nothing in these is sure to bound how much of the layer they read.
  if (is_named(rest[0], {"queryRelatedRecords", "queryAttachments", "queryTopFeatures",
                         "queryAnalytic", "queryBins", "queryDateBins", "generateRenderer"})) {
    return features_of_layers(source, layer);
  }
  if (is_named(rest[0], {"metadata", "iteminfo", "legend"})) return RequestKind::metadata;
  if (is_named(rest[0], {"images"})) return RequestKind::other;
  if (rest.size() > 1 || !is_digits(rest[0])) return unknown_operation();
  MapRequest request(RequestKind::features);
  request.count = 1;
  source.add_layers("layer", {layer_id(layer)}, request);
  return request;
}

/// `rest` follows the service's type.
MapRequest read_esri_service(Source& source, Path rest) {
  if (rest.empty()) return RequestKind::metadata;
  const std::string_view first = rest[0];
  if (is_edit(rest.back())) return RequestKind::write;
  if (is_named(first, {"export", "exportImage"})) return read_export(source);
  if (is_named(first, {"query"})) return read_esri_query(source, "");
  if (is_named(first, {"identify"})) return read_identify(source);
  if (is_named(first, {"find", "generateKml"}))
    return features_of_layers(source, source.text("layers"));
  if (is_named(first, {"createReplica", "extractChanges"})) return read_replica(source);
  // The state of a job is below both.
  if (is_named(first, {"jobs"}) || (rest.size() > 2 && is_named(rest[1], {"jobs"})))
    return RequestKind::metadata;
  if (is_named(first, {"exportTiles"})) return read_export_tiles(source);
  if (is_named(first, {"tile"}) && rest.size() == 4) {
    return read_esri_tile(source, "", rest.subspan(1));
  }
  if (is_named(first, {"WMTS"})) {
    // tile/1.0.0/layer/style/matrix set/level/row/column
    if (rest.size() == 9) return read_esri_tile(source, rest[5], rest.subspan(6));
    if (rest.size() <= 3) return RequestKind::metadata;
  }
  if (is_digits(first)) return read_esri_layer(source, first, rest.subspan(1));
  if (is_named(first, {"dynamicLayer"})) return read_esri_layer(source, "", rest.subspan(1));
  if (is_named(first, {"tilemap", "layers", "legend", "info", "keyProperties"})) {
    return RequestKind::metadata;
  }
  return is_named(first, {"resources"}) ? RequestKind::other : unknown_operation();
}

/// `rest/info`, `rest/services` and its folders.
bool is_catalogue(Path path) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (is_named(path[i], {"rest", "services"}) && path.size() - i <= 2) return true;
  }
  return false;
}

}  // namespace

MapRequest read_arcgis(Source& source, Path path) {
  // The last, because a folder or a service may itself be named like a type.
  const auto type = std::find_if(path.rbegin(), path.rend(), is_map_service);
  if (type == path.rend()) return is_catalogue(path) ? RequestKind::metadata : unknown_operation();
  return read_esri_service(source, path.last(static_cast<std::size_t>(type - path.rbegin())));
}

}  // namespace tilegate::protocols
