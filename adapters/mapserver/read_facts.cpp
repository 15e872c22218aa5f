#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "map_facts.hpp"

// After MapServer's main header, which they need.
#include <libxml/tree.h>
extern "C" {
#include <mapows.h>
}
#include <mapwcs.h>

namespace tilegate::mapserver {
namespace {

/// What MapServer allows a page of its OGC API where the mapfile does not say.
constexpr Units kDefaultApiCap = 10'000;

/// `namespaces` has MapServer's letters for the prefixes to try: M for wms_, F for wfs_, C for
/// wcs_, A for oga_ and O for ows_.
const char* metadata(hashTableObj& table, const char* namespaces, const char* key) {
  return msOWSLookupMetadata(&table, namespaces, key);
}

std::optional<Units> positive_count(const char* text) {
  int count = 0;
  if (text == nullptr || !absl::SimpleAtoi(text, &count) || count <= 0) return std::nullopt;
  return count;
}

bool is_on_local_disk(const layerObj& layer) {
  const bool is_file = layer.connectiontype == MS_SHAPEFILE ||
                       layer.connectiontype == MS_TILED_SHAPEFILE ||
                       layer.connectiontype == MS_RASTER;
  // Neither GDAL's virtual file systems, nor its connection strings.
  const std::string_view data = layer.data != nullptr ? layer.data : "";
  return is_file && data.find("/vsi") == data.npos && data.find(':') == data.npos;
}

projectionObj& projection_of(mapObj& map, layerObj& layer) {
  return layer.projection.numargs > 0 ? layer.projection : map.projection;
}

std::optional<GeoBox> in_degrees(mapObj& map, projectionObj& projection, rectObj box) {
  if (projection.numargs == 0 || msProjectRect(&projection, &map.latlon, &box) != MS_SUCCESS) {
    return std::nullopt;
  }
  if (!(box.minx < box.maxx)) return std::nullopt;
  const GeoBox degrees = detail::wrapped({box.minx, box.miny, box.maxx, box.maxy});
  if (!(degrees.south < degrees.north) || degrees.west == degrees.east) return std::nullopt;
  return degrees;
}

std::optional<GeoBox> extent_of(mapObj& map, layerObj& layer) {
  const bool is_declared =
      MS_VALID_EXTENT(layer.extent) || metadata(layer.metadata, "FCOMA", "extent") != nullptr;
  rectObj box = {};
  if (!(is_declared || is_on_local_disk(layer)) ||
      msOWSGetLayerExtent(&map, &layer, "FCOMA", &box) != MS_SUCCESS) {
    return std::nullopt;
  }
  return in_degrees(map, projection_of(map, layer), box);
}

double resolution_of(mapObj& map, layerObj& layer) {
  const bool is_declared = metadata(layer.metadata, "CO", "extent") != nullptr &&
                           (metadata(layer.metadata, "CO", "resolution") != nullptr ||
                            metadata(layer.metadata, "CO", "size") != nullptr);
  if (layer.type != MS_LAYER_RASTER || !(is_declared || is_on_local_disk(layer))) return 0;
  coverageMetadataObj coverage = {};
  if (msWCSGetCoverageMetadata(&layer, &coverage) != MS_SUCCESS) return 0;
  const double pixel = std::min(std::abs(coverage.xresolution), std::abs(coverage.yresolution));
  msWCSFreeCoverageMetadata(&coverage);

  const int units = GetMapserverUnitUsingProj(&projection_of(map, layer));
  if (units < 0) return 0;
  const double metres = units == MS_DD ? detail::kMetresPerDegree
                                       : msInchesPerUnit(units, 0) / msInchesPerUnit(MS_METERS, 0);
  return std::isnormal(pixel * metres) ? pixel * metres : 0;
}

std::vector<std::string> groups_of(mapObj& map, layerObj& layer) {
  std::vector<std::string> groups;
  if (const char* path = metadata(layer.metadata, "MO", "layer_group")) {
    groups = absl::StrSplit(path, '/', absl::SkipEmpty());
  }
  for (const char* name : std::initializer_list<const char*>{
           layer.group, map.name, metadata(map.web.metadata, "MO", "rootlayer_name")}) {
    if (name != nullptr && *name != '\0') groups.emplace_back(name);
  }
  return groups;
}

}  // namespace

MapFacts read_facts(mapObj& map) {
  MapFacts facts;
  facts.wfs_cap = positive_count(metadata(map.web.metadata, "FO", "maxfeatures")).value_or(0);
  for (layerObj* layer : absl::MakeSpan(map.layers, static_cast<std::size_t>(map.numlayers))) {
    const bool has_name = layer->name != nullptr && *layer->name != '\0';
    facts.layers.push_back({has_name ? layer->name : "(unnamed)", groups_of(map, *layer),
                            extent_of(map, *layer), resolution_of(map, *layer)});
    if (layer->type == MS_LAYER_RASTER) continue;
    const char* cap = msOWSLookupMetadata2(&layer->metadata, &map.web.metadata, "A", "max_limit");
    facts.api_cap = std::max(facts.api_cap, positive_count(cap).value_or(kDefaultApiCap));
  }
  return facts;
}

}  // namespace tilegate::mapserver
