#pragma once

#include <memory>

#include "drawing/map.hpp"
#include "drawing/shapes.hpp"

namespace tile_server {

/// Draws areas in their order, then lines, then dots.
std::unique_ptr<Map> make_vector_map(Shapes shapes);

}  // namespace tile_server
