// QGIS Server's GetPrint. A request names a layout, and gives an extent for each of its maps.

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "protocols/services.hpp"
#include "tilegate/cost/detail/weight_table.hpp"

namespace tilegate::protocols {
namespace {

constexpr double kMetresPerInch = 0.0254;
constexpr double kLayoutDpi = 300;
constexpr std::size_t kMaxPrintedMaps = 8;

/// In metres, upright.
struct Paper {
  double width;
  double height;
};

/// Only the layout's name can tell. With none of A0 to A5 in it, the paper is taken as A3.
Paper paper_of(std::string_view layout) {
  constexpr std::array<double, 7> kSides = {1.189, 0.841, 0.594, 0.420, 0.297, 0.210, 0.148};
  for (std::size_t size = 0; size + 1 < kSides.size(); ++size) {
    for (const char letter : {'A', 'a'}) {
      const std::string name = {letter, static_cast<char>('0' + size)};
      const std::size_t at = layout.find(name);
      if (at == layout.npos) continue;
      const auto is_at = [&](std::size_t i, bool (*kind)(unsigned char)) {
        return i < layout.size() && kind(static_cast<unsigned char>(layout[i]));
      };
      // Neither `area4` nor `A42`.
      const bool ends_a_word = letter == 'a' && is_at(at - 1, absl::ascii_isalpha);
      if (!ends_a_word && !is_at(at + 2, absl::ascii_isdigit))
        return {kSides[size + 1], kSides[size]};
    }
  }
  return {kSides[4], kSides[3]};
}

/// `map0:` and so on. A layout without any still has a map that an atlas moves.
std::vector<std::string> printed_maps(Source& source) {
  std::vector<std::string> prefixes;
  for (const Parameter& parameter : source.parameters()) {
    const std::size_t colon = parameter.name.find(':');
    if (colon == parameter.name.npos || !starts_with_ignoring_case(parameter.name, "map")) continue;
    std::string prefix =
        absl::AsciiStrToLower(detail::to_absl(parameter.name.substr(0, colon + 1)));
    if (std::find(prefixes.begin(), prefixes.end(), prefix) != prefixes.end()) continue;
    if (prefixes.size() == kMaxPrintedMaps) {
      source.refuse("TEMPLATE", fmt::format("is given more than {} maps", kMaxPrintedMaps));
      break;
    }
    prefixes.push_back(std::move(prefix));
  }
  if (prefixes.empty()) prefixes.emplace_back("map0:");
  return prefixes;
}

/// Each map is taken to fill the page.
MapRequest read_printed_map(Source& source, const std::string& prefix, const MapRequest& shared) {
  MapRequest map = shared;
  if (const Words own = split(source.text(prefix + "LAYERS"), ","); !own.empty()) {
    map.layers.clear();
    source.add_layers(prefix + "LAYERS", own, map);
  }
  map.region = read_wms_box(source, prefix + "EXTENT", shared);
  Paper paper = paper_of(source.text("TEMPLATE"));
  std::vector<Footprint>& footprints = map.region.footprints;
  if (!footprints.empty() && footprints.front().width > footprints.front().height) {
    std::swap(paper.width, paper.height);
  }
  const double pixels_a_metre = source.positive("DPI").value_or(kLayoutDpi) / kMetresPerInch;
  map.width = std::max<Units>(detail::whole_units(paper.width * pixels_a_metre), 1);
  map.height = std::max<Units>(detail::whole_units(paper.height * pixels_a_metre), 1);
  // With a scale, the extent gives little more than the centre.
  const std::optional<double> scale = source.positive(prefix + "SCALE");
  if (scale && !footprints.empty()) {
    const Footprint& asked = footprints.front();
    const bool outgrows = paper.width * *scale > 2 * asked.width;
    footprints.push_back({paper.width * *scale, paper.height * *scale,
                          outgrows ? std::nullopt : asked.bounds,
                          outgrows ? std::nullopt : asked.box});
  }
  return map;
}

}  // namespace

MapRequest read_get_print(Source& source) {
  MapRequest shared(RequestKind::map);
  add_map_layers(source, {}, shared);
  std::vector<MapRequest> maps;
  for (const std::string& prefix : printed_maps(source)) {
    maps.push_back(read_printed_map(source, prefix, shared));
  }
  const std::string_view features = source.text("ATLAS_PK");
  if (!features.empty()) {
    for (MapRequest& map : maps) map.region.footprints.clear();  // The atlas moves them.
  }
  MapRequest print = combine(std::move(maps));
  if (features.empty()) return print;
  print.atlas = true;
  print.repetitions =
      features.find('*') != features.npos
          ? HUGE_VAL
          : static_cast<double>(std::max<std::size_t>(count_words(features, ","), 1));
  return print;
}

}  // namespace tilegate::protocols
