#include <cmath>
#include <utility>
#include <vector>

#include "protocols/services.hpp"
#include "protocols/window.hpp"

namespace tilegate::protocols {
namespace {

MapRequest read_wcs_1_0(Source& source) {
  MapRequest request(RequestKind::coverage);
  source.add_layers("COVERAGE", request);
  Window window(source);
  window.set_crs("CRS", source.text("CRS"));
  if (Words words = split(source.text("BBOX"), ","); !words.empty()) {
    if (words.size() == 6) words.resize(4);  // The heights come last.
    if (const std::optional<Box> box = source.box("BBOX", words)) window.set_box(*box);
  }
  window.set_size(source.size("WIDTH"), source.size("HEIGHT"));
  const auto resolution = [&source](std::string_view name) {
    std::string_view value = source.text(name);
    if (detail::starts_with(value, "-")) value.remove_prefix(1);  // Rows run southwards.
    return source.positive(name, value).value_or(0);
  };
  window.set_resolution(resolution("RESX"), resolution("RESY"));
  window.describe(source.text("RESPONSE_CRS"), request);
  return request;
}

/// The shortest step of the grid, for both axes: clients and servers differ on their order.
double read_grid_offset(Source& source) {
  const std::optional<std::vector<double>> offsets = parse_numbers(source.text("GridOffsets"), ",");
  double shortest = 0;
  for (const double offset : offsets.value_or(std::vector<double>{})) {
    if (offset != 0 && (shortest == 0 || std::abs(offset) < shortest)) shortest = std::abs(offset);
  }
  if (shortest == 0 && source.has("GridOffsets")) {
    source.refuse("GridOffsets", "must be numbers, not all 0");
  }
  return shortest;
}

MapRequest read_wcs_1_1(Source& source) {
  Words words = split(source.text("BOUNDINGBOX"), ",");
  const std::string_view crs = words.size() == 5 ? words.back() : "";
  if (words.size() == 5) words.pop_back();
  const std::optional<Box> box = words.empty() ? std::nullopt : source.box("BOUNDINGBOX", words);
  const double offset = read_grid_offset(source);

  const auto read = [&](bool north_first) {
    MapRequest request(RequestKind::coverage);
    source.add_layers("IDENTIFIER", request);
    Window window(source);
    window.set_crs("BOUNDINGBOX", crs);
    if (box) window.set_box(north_first ? detail::transposed(*box) : *box);
    window.set_resolution(offset, offset);
    window.describe(source.text("GridBaseCRS"), request);
    return request;
  };
  if (const std::optional<CrsFacts> facts = source.facts(crs)) return read(facts->north_first);

  // Which axis is which does not change the number of pixels, but may make the numbers degrees.
  MapRequest request = read(false);
  const std::vector<Footprint> swapped = read(true).region.footprints;
  for (const Footprint& ground : swapped) {
    request.region.footprints.push_back({ground.height, ground.width, ground.bounds, ground.box});
  }
  return request;
}

MapRequest read_wcs_2(Source& source) {
  MapRequest request(RequestKind::coverage);
  source.add_layers("COVERAGEID", request);
  Window window(source);
  window.set_crs("SUBSETTINGCRS", source.text("SUBSETTINGCRS"));
  window.set_scale(source.positive("SCALEFACTOR").value_or(0));
  // These repeat, and MapServer takes any key that starts like `SIZE` or `RESOLUTION`.
  for (const Parameter& parameter : source.parameters()) {
    const auto is = [&](bool matches) { return matches && source.parameters().check(parameter); };
    if (is(parameter.is("SUBSET"))) {
      window.read_subsets("SUBSET", parameter.value);
    } else if (is(parameter.is("SCALESIZE") || starts_with_ignoring_case(parameter.name, "SIZE"))) {
      window.read_sizes(parameter.name, parameter.value);
    } else if (is(starts_with_ignoring_case(parameter.name, "RESOLUTION"))) {
      window.read_resolutions("RESOLUTION", parameter.value);
    } else if (is(parameter.is("SCALEAXES"))) {
      window.read_scales("SCALEAXES", parameter.value, false);
    } else if (is(parameter.is("SCALEEXTENT"))) {
      window.read_index_ranges("SCALEEXTENT", parameter.value);
    }
  }
  window.describe(source.text("OUTPUTCRS"), request);
  return request;
}

}  // namespace

MapRequest read_get_coverage(Source& source) {
  // Each version passes over the others' parameters, so only its own may count.
  const int version = source.version();
  if (version == 10) return read_wcs_1_0(source);
  if (version == 11) return read_wcs_1_1(source);
  if (version == 20 || version == 21) return read_wcs_2(source);

  std::vector<MapRequest> readings;
  if (source.has("COVERAGE")) readings.push_back(read_wcs_1_0(source));
  if (source.has("IDENTIFIER")) readings.push_back(read_wcs_1_1(source));
  if (source.has("COVERAGEID") || readings.empty()) readings.push_back(read_wcs_2(source));
  return combine(std::move(readings));
}

}  // namespace tilegate::protocols
