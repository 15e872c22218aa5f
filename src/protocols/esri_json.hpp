#pragma once

// The values of ArcGIS parameters, which may be JSON.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/source.hpp"

namespace tilegate::protocols {

struct EsriGeometry {
  std::optional<Box> box;  ///< None if its points do not bound it.
  std::string crs;
};

/// The geometry in the parameter `name`: JSON, or two or four numbers.
EsriGeometry read_esri_geometry(Source& source, std::string_view name);

/// The spatial reference in the parameter `name`, as a name for `locate`.
std::string read_esri_crs(Source& source, std::string_view name);

/// The id of the layer that each entry of `dynamicLayers` draws; empty for other data. Of more
/// than `kMaxLayers` it returns just one more than that.
std::vector<std::string> read_dynamic_layers(Source& source);

}  // namespace tilegate::protocols
