#pragma once

// The reader of channels that have no `protocol`.

#include <string_view>
#include <vector>

#include "protocols/parameters.hpp"
#include "protocols/reading.hpp"
#include "tilegate/policy/detail/routes.hpp"

namespace tilegate::protocols {

void read_path_template(const detail::RouteMatch& match, const Channel& channel,
                        const std::vector<Grid>& grids, Reading& reading);

/// Refuses an OGC request that the template does not ask for. MapServer ignores the path, and would
/// draw any map for the price of a tile.
void refuse_ows(const detail::UrlTemplate& url, const Parameters& parameters, std::string_view xml,
                Reading& reading);

}  // namespace tilegate::protocols
