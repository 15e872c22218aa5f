#pragma once

// The facts in a mapfile that affect prices.

#include <optional>
#include <string>
#include <vector>

#include "tilegate/cost/geo_box.hpp"
#include "tilegate/limits/units.hpp"
#include "tilegate/mapserver.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::mapserver {

struct LayerFacts {
  std::string name;
  std::vector<std::string> groups;  ///< Every other name that draws it, the map's own included.
  std::optional<GeoBox> extent;
  double resolution = 0;  ///< Of a coverage, in metres a pixel; 0 if it is unknown.
};

struct MapFacts {
  std::vector<LayerFacts> layers;
  Units wfs_cap = 0;  ///< The most features that WFS returns; 0 for no limit.
  Units api_cap = 0;  ///< The same for a page of the OGC API.
};

/// Opens the layers' local files, but no database or remote service. Leaves errors in MapServer's
/// list.
MapFacts read_facts(mapObj& map);

/// Fills in the parts of each domain's `cost` that the policy does not set. A `max_features` of 0
/// means no limit.
void apply_facts(PolicyDefinition& policy, const std::vector<LayerFacts>& layers,
                 Units max_features);

}  // namespace tilegate::mapserver
