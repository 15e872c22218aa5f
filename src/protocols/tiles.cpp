#include "protocols/tiles.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tilegate/cost/detail/grid_names.hpp"

namespace tilegate::protocols {
namespace {

enum class Placement : std::uint8_t { unknown_grid, placed, no_such_level };

Placement place_on_named_grid(Tile& tile, std::string_view name, absl::Span<const Grid> grids) {
  if (name.empty()) return Placement::unknown_grid;
  for (const Grid& grid : grids) {
    if (!equals_ignoring_case(grid.name, name)) continue;
    const auto level = static_cast<std::size_t>(tile.z);
    if (level >= grid.resolutions.size()) return Placement::no_such_level;
    tile.resolution = grid.resolutions[level];
    return Placement::placed;
  }

  // GeoServer's `EPSG:4326x2` is that grid with tiles of 512 pixels.
  const bool doubled = name.size() > 2 && equals_ignoring_case(name.substr(name.size() - 2), "x2");
  if (doubled) name.remove_suffix(2);
  if (!detail::names_web_mercator_quad(name)) {
    if (!detail::names_geodetic_quad(name)) return Placement::unknown_grid;
    tile.resolution = geodetic_resolution(tile.z);
  }
  if (doubled) tile.scale *= 2;
  return Placement::placed;
}

}  // namespace

bool place_on_grid(Tile& tile, std::string_view matrix_set, const Surroundings& surroundings) {
  Placement placement = place_on_named_grid(tile, matrix_set, surroundings.grids);
  if (placement == Placement::unknown_grid) {
    placement = place_on_named_grid(tile, surroundings.channel_grid, surroundings.grids);
  }
  return placement != Placement::no_such_level;
}

Tile read_tile(Source& source, std::string_view matrix_set, Named matrix, Named row, Named column) {
  Tile tile;
  tile.y = source.integer(row.name, row.value).value_or(0);
  tile.x = source.integer(column.name, column.value).value_or(0);

  const std::string_view level = detail::without_prefix(matrix.value);
  if (matrix_set.empty() && level.size() < matrix.value.size()) {
    matrix_set = matrix.value.substr(0, matrix.value.size() - level.size() - 1);
  }
  if (level.find_first_not_of("-0123456789") != level.npos) {
    tile.resolution = std::nan("");
    return tile;
  }
  const std::int64_t zoom = parse_integer(level).value_or(-1);
  if (zoom < 0 || zoom > kMaxZoom) {
    source.refuse(matrix.name, fmt::format("must be a level from 0 to {}", kMaxZoom));
    return tile;
  }
  tile.z = static_cast<int>(zoom);
  if (!place_on_grid(tile, matrix_set, source.surroundings())) {
    source.refuse(matrix.name, "is not a level of its grid");
  }
  return tile;
}

std::optional<Tile> quadkey_tile(std::string_view quadkey) {
  if (quadkey.size() > kMaxZoom || quadkey.find_first_not_of("0123") != quadkey.npos) {
    return std::nullopt;
  }
  Tile tile{static_cast<int>(quadkey.size())};
  for (const char digit : quadkey) {
    tile.x = 2 * tile.x + (digit - '0') % 2;
    tile.y = 2 * tile.y + (digit - '0') / 2;
  }
  return tile;
}

double tile_scale(std::int64_t width, std::int64_t height) {
  return std::sqrt(static_cast<double>(width) * static_cast<double>(height)) / 256;
}

}  // namespace tilegate::protocols
