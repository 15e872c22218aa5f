#pragma once

// What `--load` asks for. docs/traffic.md lists the keys.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/geo_box.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::cli {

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

/// Reads `viewer,count=20,zooms=5-16`. Bad usage if it cannot.
LoadSpec parse_load_spec(std::string_view text);

}  // namespace tilegate::cli
