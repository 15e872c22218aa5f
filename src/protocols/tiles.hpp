#pragma once

#include <optional>
#include <string_view>

#include "protocols/source.hpp"

namespace tilegate::protocols {

/// It is outside every grid, so the tile takes the highest weight of any location.
inline constexpr std::int64_t kUnknownColumn = -1;

/// Sets the resolution of `tile` by its matrix set or, if that is not a known grid, by the
/// channel's. False if the grid has no such level.
bool place_on_grid(Tile& tile, std::string_view matrix_set, const Surroundings& surroundings);

/// A piece of a request, and what a refusal calls it.
struct Named {
  std::string_view name;
  std::string_view value;
};

/// The tile at a matrix such as `12`, `08` or `EPSG:3857:12`. A matrix that has no number in its
/// name takes the dearest weight.
Tile read_tile(Source& source, std::string_view matrix_set, Named matrix, Named row, Named column);

/// The tile of a Bing quadkey. None if it is not one.
std::optional<Tile> quadkey_tile(std::string_view quadkey);

/// The `scale` of a tile of that many pixels.
double tile_scale(std::int64_t width, std::int64_t height);

}  // namespace tilegate::protocols
