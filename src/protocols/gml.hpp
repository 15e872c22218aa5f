#pragma once

// The boxes of GML geometries, and of the filters that hold them.

#include <optional>
#include <string_view>

#include "protocols/xml.hpp"

namespace tilegate::protocols {

/// A box as it was written. `crs` points into the document.
struct WrittenBox {
  Box box;
  std::string_view crs;
};

/// The box around a GML geometry or an OWS bounding box. None if its points do not bound it, as
/// with an arc or a link to another geometry.
std::optional<WrittenBox> geometry_box(Source& source, XmlNode geometry);

/// What a `Filter` is sure to hold a query to.
struct FilterBound {
  std::optional<WrittenBox> box;      ///< Every feature that passes touches it.
  std::optional<std::int64_t> count;  ///< It lists this many identifiers, and nothing else.
};

FilterBound filter_bound(Source& source, XmlNode filter);

}  // namespace tilegate::protocols
