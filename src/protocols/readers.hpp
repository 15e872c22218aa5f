#pragma once

// The readers of the three protocols. Each returns what it could read, even of a flawed request.

#include <absl/types/span.h>

#include <string_view>
#include <vector>

#include "protocols/source.hpp"

namespace tilegate::protocols {

using Path = absl::Span<const std::string_view>;

/// Every operation that the parameters and the XML body name; none if they name none. Also sets the
/// reading's service and version. GeoServer takes an operation from the end of `path` too.
std::vector<MapRequest> read_ows(Source& source, std::string_view xml, Path path);

/// None unless the path is that of a tile, or of a description of tiles.
std::optional<MapRequest> read_tile_path(Source& source, Path path);

/// Sets the reading's service and version, and reads nothing else.
void read_ows_service(Source& source, std::string_view xml);

/// `url_path` is the channel's, which tells its landing page from a resource that is not known.
MapRequest read_ogcapi(Source& source, std::string_view method, Path path,
                       std::string_view url_path, std::string_view body);

/// A STAC search, from its query or else from its JSON `body`.
MapRequest read_stac_search(Source& source, std::string_view body);

/// An OGC API EDR query of this type, such as `area`. None for any other name.
std::optional<MapRequest> read_edr_query(Source& source, std::string_view type);

/// A page of OGC API features.
MapRequest read_items(Source& source);

MapRequest read_arcgis(Source& source, Path path);

}  // namespace tilegate::protocols
