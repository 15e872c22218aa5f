#pragma once

// The XML of the WMS.

#include <string_view>

#include "drawing/view.hpp"
#include "service/reply.hpp"

namespace tile_server {

enum class WmsVersion { v1_1_1, v1_3_0 };

inline constexpr std::string_view kLayerName = "map";
/// Pixels a side: an A3 sheet at 300 dpi fits.
inline constexpr int kMaxMapSide = 5120;

/// `extent` is in degrees. Clients append their parameters to `url`.
Reply wms_capabilities(WmsVersion version, const Box& extent, std::string_view url);

/// `code` is one that the standard lists, or empty.
Reply wms_exception(WmsVersion version, std::string_view code, std::string_view message);

}  // namespace tile_server
