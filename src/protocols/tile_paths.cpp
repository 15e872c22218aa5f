// Tiles that the servers of OGC services also offer by path: RESTful WMTS, TMS and their kin.

#include <algorithm>

#include "protocols/readers.hpp"
#include "protocols/tiles.hpp"

namespace tilegate::protocols {
namespace {

std::string_view without_extension(std::string_view segment) {
  return segment.substr(0, segment.find_first_of(".@"));
}

bool is_tile_index(std::string_view text) { return text.size() <= 10 && is_digits(text); }

MapRequest tile_of_layers(Source& source, const Tile& tile, std::string_view layers) {
  MapRequest request(tile);
  source.add_layers("layer", split(layers, ","), request);
  return request;
}

/// `LAYER@GRID@FORMAT/z/x/y`, or MapProxy's `LAYER/GRID/z/x/y`, whose origin is a setting.
MapRequest read_tms_path(Source& source, Path names, Path address) {
  std::string_view rest = names[0];
  const std::string_view layers = detail::take_until(rest, '@');
  const std::string_view grid = names.size() > 1 ? names[1] : detail::take_until(rest, '@');
  Tile tile = read_tile(source, grid, {"z", address[0]}, {"y", without_extension(address[2])},
                        {"x", address[1]});
  tile.rows_from_south = !equals_ignoring_case(source.text("flipY"), "true");
  if (names[0] == layers) tile.x = kUnknownColumn;
  return tile_of_layers(source, tile, layers);
}

/// `LAYER/STYLE/SET/matrix/row/column`, or MapProxy's `LAYER/SET/matrix/column/row`.
MapRequest read_wmts_path(Source& source, Path names, Path address, bool has_row_first) {
  const std::string_view last = without_extension(address[2]);
  const Tile tile =
      read_tile(source, names.size() > 1 ? names.back() : "", {"TileMatrix", address[0]},
                {"TileRow", has_row_first ? address[1] : last},
                {"TileCol", has_row_first ? last : address[1]});
  return tile_of_layers(source, tile, names[0]);
}

/// GeoWebCache's services for Google's and Bing's maps.
std::optional<MapRequest> read_gwc_query(Source& source, std::string_view service) {
  std::optional<Tile> tile;
  if (is_named(service, {"ve"}) && source.has("quadkey"))
    tile = quadkey_tile(source.text("quadkey"));
  if (is_named(service, {"gmaps"}) && source.has("zoom")) {
    tile = read_tile(source, "WebMercatorQuad", {"zoom", source.text("zoom")},
                     {"y", source.text("y")}, {"x", source.text("x")});
  }
  if (!tile) return std::nullopt;
  return tile_of_layers(source, *tile, source.text("layers"));
}

}  // namespace

std::optional<MapRequest> read_tile_path(Source& source, Path path) {
  if (path.empty() || !source.server_may_be(ServerSoftware::geoserver)) return std::nullopt;
  // MapServer would pass over the path, and draw the map that these describe.
  if (source.parameters().has("map") || source.parameters().has("mode")) return std::nullopt;
  if (is_named(path.back(), {"WMTSCapabilities.xml"})) return RequestKind::metadata;
  if (path.size() >= 3 && is_named(path[path.size() - 3], {"gwc"})) {
    return read_gwc_query(source, path.back());
  }

  const auto* const service = std::find_if(path.begin(), path.end(), [](std::string_view segment) {
    return is_named(segment, {"wmts", "tms", "tiles"});
  });
  if (service == path.end()) return std::nullopt;
  Path rest = path.subspan(static_cast<std::size_t>(service - path.begin()) + 1);
  const bool is_marked = !rest.empty() && is_named(rest[0], {"1.0.0", "rest"});
  if (is_marked) rest.remove_prefix(1);
  if (rest.size() <= 2 && is_named(*service, {"tms"})) return RequestKind::metadata;
  if (rest.size() < 4) return std::nullopt;
  const Path names = rest.first(rest.size() - 3);
  const Path address = rest.last(3);
  if (!is_tile_index(address[1]) || !is_tile_index(without_extension(address[2]))) {
    return std::nullopt;
  }
  // GeoWebCache's GetFeatureInfo adds a pixel's row and column, which would pass for a tile.
  if (names.size() > 2 && is_tile_index(detail::without_prefix(names[names.size() - 2])) &&
      is_tile_index(names.back()) && is_tile_index(address[0])) {
    return std::nullopt;
  }
  if (!is_named(*service, {"wmts"})) return read_tms_path(source, names, address);
  return read_wmts_path(source, names, address, is_marked || names.size() > 2);
}

}  // namespace tilegate::protocols
