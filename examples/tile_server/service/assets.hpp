#pragma once

// Files that are compiled into the program, so that it runs wherever it is put.

#include <optional>
#include <string_view>

#include "service/reply.hpp"

namespace tile_server {

/// The page at `/`, or a file of it below `/page/`.
std::optional<Reply> find_page_file(std::string_view path);

/// Natural Earth's countries, as TopoJSON.
std::string_view sample_atlas();

}  // namespace tile_server
