#pragma once

// A description of synthetic traffic. docs/reference/simulation.md lists the keys.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tilegate/cost/geo_box.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::analysis {

enum class LoadKind : std::uint8_t { viewer, crawler, wms_export };

struct LoadSpec {
  LoadKind kind = LoadKind::viewer;
  std::string name;
  int count = 1;
  std::string consumer;       ///< Empty is anonymous.
  std::optional<Address> ip;  ///< Of all its callers; with none, each has its own.
  std::string channel;        ///< Empty is the first that suits.
  std::vector<std::string> layers;
  GeoBox area = {6, 47, 15, 55};
  int min_zoom = 0;
  int max_zoom = 18;
  double rate = 0;  ///< A caller's requests a second; a viewer's moves.
  double scale = 1;
};

}  // namespace tilegate::analysis
