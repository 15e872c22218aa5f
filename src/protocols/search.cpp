// Searches in the style of OGC API: STAC's, and the queries of Environmental Data Retrieval (EDR).

#include <cmath>
#include <optional>

#include "protocols/cql.hpp"
#include "protocols/json_reader.hpp"
#include "protocols/readers.hpp"

namespace tilegate::protocols {
namespace {

/// The members of a posted search, as the parameters that say the same. False if it is unclear.
bool add_search_members(std::string_view body, Reading& reading, Parameters& parameters) {
  JsonReader json(body);
  bool is_clear = true;
  const bool is_object = json.object([&](std::string_view key) {
    if (key != "limit" && key != "bbox" && key != "collections") return json.skip();
    std::string value;
    if (key == "limit") {
      value = json.number();
      is_clear = is_clear && parse_integer(value);
    } else if (!json.take_null()) {
      json.array(
          [&] { value.append(key == "bbox" ? json.number() : json.string().value_or("")) += ','; });
    }
    is_clear = is_clear && value.find('\\') == value.npos && !parameters.has(key);
    if (is_clear) parameters.add(key, reading.text.keep(value));
  });
  return is_object && is_clear && json.ended_well();
}

MapRequest search_by_parameters(Source& source) {
  MapRequest request = read_items(source);
  source.add_layers("collections", request);
  request.every_layer = request.layers.empty();
  return request;
}

/// Infinite if the unit is not known.
double edr_distance(Source& source, std::string_view amount, std::string_view unit_name) {
  const std::string_view unit = source.text(unit_name);
  double metres = HUGE_VAL;
  if (is_named(unit, {"m", "metres", "meters", "metre", "meter"})) metres = 1;
  if (is_named(unit, {"km", "kilometres", "kilometers"})) metres = 1000;
  if (is_named(unit, {"mi", "miles", "mile"})) metres = 1609.344;
  return parse_number(source.text(amount)).value_or(HUGE_VAL) * metres;
}

MapRequest search_of_everything() {
  MapRequest request(RequestKind::features);
  request.every_layer = true;
  return request;
}

}  // namespace

MapRequest read_stac_search(Source& source, std::string_view body) {
  if (detail::trim(body).empty()) return search_by_parameters(source);
  Parameters members(source.reading());
  if (!add_search_members(body, source.reading(), members)) return search_of_everything();
  Source translated(members, source.reading(), source.surroundings());
  return search_by_parameters(translated);
}

std::optional<MapRequest> read_edr_query(Source& source, std::string_view type) {
  const bool by_bbox = is_named(type, {"cube", "locations"});
  if (!by_bbox && !is_named(type, {"position", "radius", "area", "trajectory", "corridor"})) {
    return std::nullopt;
  }
  MapRequest request(RequestKind::features);
  std::optional<Box> box;
  if (!by_bbox && source.has_exactly("coords")) box = wkt_box(source.text("coords"));
  if (by_bbox) request.region = read_items(source).region;
  double reach = 0;
  if (is_named(type, {"radius"})) reach = edr_distance(source, "within", "within-units");
  if (is_named(type, {"corridor"})) reach = edr_distance(source, "corridor-width", "width-units");
  if (!box || !std::isfinite(reach) || reach < 0) return request;

  request.region = source.place(*box, detail::kLonLat, AxisOrder::east_north);
  if (source.has("crs")) {
    add_readings(request.region, source.place(*box, source.text("crs"), AxisOrder::east_north));
  }
  grow(request.region, reach);
  return request;
}

}  // namespace tilegate::protocols
