#pragma once

#include <string_view>

#include "drawing/map.hpp"
#include "service/reply.hpp"

namespace tile_server {

/// Tiles are served below this path too, so that a policy can offer them with and without its pool.
inline constexpr std::string_view kUnpooledPrefix = "/unpooled";

std::string_view without_unpooled_prefix(std::string_view path);

/// Answers a GET of a tile or of the WMS. `origin` is the server as the client knows it, such as
/// `http://localhost:8080`. Thread-safe; blocks while it draws. A failure is a reply of 500.
Reply serve_map(const Map& map, std::string_view origin, std::string_view target);

}  // namespace tile_server
