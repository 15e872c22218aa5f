// MapServer's own CGI interface: `mode=map`, `mode=tile` and their kin.

#include <algorithm>
#include <array>
#include <utility>

#include "protocols/services.hpp"
#include "protocols/tiles.hpp"
#include "tilegate/cost/detail/layer_rate.hpp"

namespace tilegate::protocols {
namespace {

/// Any key that starts with `layer` turns layers on. With none, the map's own choice is drawn.
void read_cgi_layers(Source& source, MapRequest& request) {
  for (const Parameter& parameter : source.parameters()) {
    if (!starts_with_ignoring_case(parameter.name, "layer")) continue;
    if (!source.parameters().check(parameter)) continue;
    const bool is_list = starts_with_ignoring_case(parameter.name, "layers");
    source.add_layers(parameter.name, split(parameter.value, is_list ? " ," : ","), request);
  }
  request.every_layer = request.layers.empty();
}

/// Width and height, or zeros.
std::array<std::int64_t, 2> read_cgi_size(Source& source, std::string_view name) {
  const Words words = split(source.text(name), kCommasAndSpaces);
  if (words.size() == 2) return {source.size(name, words[0]), source.size(name, words[1])};
  if (!words.empty()) source.refuse(name, "must be a width and a height");
  return {};
}

/// Whether MapServer works the extent out from more than `mapext`.
bool moves_extent(Source& source) {
  const bool in_pieces = source.parameters().has_any({"minx", "miny", "maxx", "maxy"});
  return (in_pieces && source.has("mapext")) ||
         source.parameters().has_any({"buffer", "scale", "scaledenom", "mapxy", "imgbox", "img.x",
                                      "img.y", "ref.x", "ref.y", "refxy", "input_coord", "tile",
                                      "context"}) ||
         (source.has("imgxy") && !source.has("mapext"));
}

Region read_cgi_extent(Source& source) {
  const std::string_view extent = source.text("mapext");
  std::optional<Box> box;
  if (extent.empty()) {
    const Words pieces = {source.text("minx"), source.text("miny"), source.text("maxx"),
                          source.text("maxy")};
    if (std::count(pieces.begin(), pieces.end(), "") == 0) box = source.box("minx", pieces);
  } else if (!starts_with_ignoring_case(extent, "shape")) {
    box = source.box("mapext", split(extent, kCommasAndSpaces));
  }
  if (!box || moves_extent(source)) return {};
  return source.place_either_way(*box, "", AxisOrder::east_north);
}

/// Before version 8, `map.size=` and the like rewrite the map, so nothing else can be trusted.
void refuse_map_edits(Source& source) {
  for (const Parameter& parameter : source.parameters()) {
    if (is_named(parameter.name, {"map.size", "map_size", "map.extent", "map_extent",
                                  "map.projection", "map_projection"})) {
      source.refuse(parameter.name, "cannot be priced; use mapsize and mapext");
    }
  }
}

MapRequest read_cgi_map(Source& source) {
  MapRequest request(RequestKind::map);
  read_cgi_layers(source, request);
  const auto [width, height] = read_cgi_size(source, "mapsize");
  request.width = width;
  request.height = height;
  if (width == 0 && source.has("imgsize")) {
    // It stands in where the mapfile has no size.
    const auto [columns, rows] = read_cgi_size(source, "imgsize");
    request.width = std::max(columns, static_cast<std::int64_t>(detail::kAssumedMapSide));
    request.height = std::max(rows, static_cast<std::int64_t>(detail::kAssumedMapSide));
  }
  request.region = read_cgi_extent(source);
  refuse_map_edits(source);
  return request;
}

Tile read_cgi_tile_address(Source& source) {
  const Words words = split(source.text("tile"), kCommasAndSpaces);
  const bool wants_quadkey = equals_ignoring_case(source.text("tilemode"), "ve");
  if (words.size() == 3 && !wants_quadkey) {
    source.integer("tile", words[2]);
    return read_tile(source, "WebMercatorQuad", {"tile", words[2]}, {"tile", words[1]},
                     {"tile", words[0]});
  }
  if (words.size() == 1) {
    if (const std::optional<Tile> tile = quadkey_tile(words[0])) return *tile;
  }
  source.refuse("tile", wants_quadkey ? "must be a quadkey" : "must be x, y and zoom");
  return {};
}

MapRequest read_cgi_tile(Source& source) {
  MapRequest request(read_cgi_tile_address(source));
  read_cgi_layers(source, request);
  const auto [width, height] = read_cgi_size(source, "tilesize");
  if (width > 0 && height > 0) request.tile.scale = tile_scale(width, height);
  return request;
}

/// These return every match, and no parameter is sure to bound them.
MapRequest read_cgi_query(Source& source) {
  MapRequest request(RequestKind::features);
  source.add_layers("qlayer", request);
  request.every_layer = request.layers.empty();
  return request;
}

}  // namespace

std::optional<MapRequest> read_mapserver_mode(Source& source) {
  if (!source.server_may_be(ServerSoftware::mapserver)) return std::nullopt;
  const std::string_view mode = source.text("mode");
  if (mode.empty()) {
    // With no mode and no OGC service, MapServer browses, which draws a map.
    const bool browses = !source.parameters().has_any({"REQUEST", "SERVICE"}) &&
                         source.parameters().has_any({"mapsize", "mapext", "imgext"});
    if (!browses) return std::nullopt;
    return read_cgi_map(source);
  }
  if (is_named(mode, {"tile"})) return read_cgi_tile(source);
  if (is_named(mode, {"map", "browse", "zoomin", "zoomout"})) return read_cgi_map(source);
  if (is_named(mode, {"nquery", "itemnquery", "featurequery", "featurenquery", "itemfeaturequery",
                      "itemfeaturenquery"})) {
    MapRequest query = read_cgi_query(source);
    if (!source.has("qformat")) return query;
    return combine({std::move(query), read_cgi_map(source)});  // It may be drawn as an image.
  }
  if (is_named(mode, {"query", "itemquery", "indexquery", "maplegend", "maplegendicon"})) {
    if (source.has("qformat") || source.has("mapsize")) return read_cgi_map(source);
    return unknown_operation();
  }
  if (is_named(mode, {"legend", "legendicon", "scalebar", "reference", "coordinate"})) {
    return MapRequest(RequestKind::other);
  }
  return std::nullopt;
}

}  // namespace tilegate::protocols
