#pragma once

#include <string_view>

#include "drawing/map.hpp"
#include "service/reply.hpp"

namespace tile_server {

/// GetCapabilities and GetMap of WMS 1.1.1 and 1.3.0. `url` is where the request was sent, less its
/// `query`. A bad request is answered with an exception report; only drawing can throw.
Reply serve_wms(const Map& map, std::string_view url, std::string_view query);

}  // namespace tile_server
