#pragma once

// The boxes of GeoServer's CQL filters, and of the well-known text in them.

#include <optional>
#include <string_view>

#include "protocols/gml.hpp"

namespace tilegate::protocols {

/// The box around a geometry with straight edges, such as `POINT(8 47)`. None for any other text.
std::optional<Box> wkt_box(std::string_view text);

/// A box that every feature which passes the filter touches, if the filter names one.
std::optional<WrittenBox> cql_bound(std::string_view filter);

}  // namespace tilegate::protocols
