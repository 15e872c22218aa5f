#include "observe/request_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "observe/record_numbers.hpp"

namespace tilegate::detail {
namespace {

using RequestJson = nlohmann::ordered_json;

constexpr std::array<std::pair<const char*, bool MapRequest::*>, 8> kRequestFlags = {
    {{"unknown", &MapRequest::unknown},
     {"every_layer", &MapRequest::every_layer},
     {"paged", &MapRequest::paged},
     {"hits_only", &MapRequest::hits_only},
     {"join", &MapRequest::join},
     {"names_a_tile", &MapRequest::names_a_tile},
     {"atlas", &MapRequest::atlas},
     {"feature_export", &MapRequest::feature_export}}};

constexpr std::array<std::pair<const char*, Sampling MapRequest::*>, 2> kSamplings = {
    {{"sampling_x", &MapRequest::sampling_x}, {"sampling_y", &MapRequest::sampling_y}}};

template <typename Value>
void put_unless(RequestJson& json, const char* key, const Value& value, const Value& usual) {
  if (value != usual) json[key] = value;
}

void put_bounds(RequestJson& json, const std::optional<GeoBox>& box) {
  if (box) json["bbox_wgs84"] = {box->west, box->south, box->east, box->north};
}

/// JSON has no infinity, and writes null for it.
double number_from(const RequestJson& json) {
  return json.is_null() ? HUGE_VAL : json.get<double>();
}

template <typename Corners>
std::optional<Corners> corners_from(const RequestJson& json, const char* key) {
  if (!json.contains(key)) return std::nullopt;
  const auto side = [&](std::size_t i) { return number_from(json.at(key).at(i)); };
  return Corners{side(0), side(1), side(2), side(3)};
}

const RequestJson& list_at(const RequestJson& json, const char* key) {
  static const RequestJson kNone = RequestJson::array();
  return json.contains(key) ? json.at(key) : kNone;
}

}  // namespace

RequestJson request_json(const MapRequest& request) {
  RequestJson json = {{"kind", to_string(request.kind)}};
  for (const auto& [key, flag] : kRequestFlags) put_unless(json, key, request.*flag, false);
  for (const std::string_view layer : request.layers) json["layers"].push_back(layer);
  if (request.kind == RequestKind::tile || request.names_a_tile) {
    json["z"] = request.tile.z;
    json["x"] = request.tile.x;
    json["y"] = request.tile.y;
    put_unless(json, "scale", request.tile.scale, 1.0);
    put_unless(json, "resolution", request.tile.resolution, 0.0);
    put_unless(json, "rows_from_south", request.tile.rows_from_south, false);
  }
  put_unless(json, "width", request.width, std::int64_t{0});
  put_unless(json, "height", request.height, std::int64_t{0});
  if (request.count) json["count"] = *request.count;
  put_unless(json, "repetitions", request.repetitions, 1.0);
  put_unless(json, "crs", request.region.crs, std::string());
  put_bounds(json, request.region.bounds);
  for (const Footprint& ground : request.region.footprints) {
    RequestJson footprint = {{"width_m", ground.width}, {"height_m", ground.height}};
    put_bounds(footprint, ground.bounds);
    if (const auto& box = ground.box)
      footprint["box"] = {box->min_x, box->min_y, box->max_x, box->max_y};
    json["footprints"].push_back(std::move(footprint));
  }
  for (const auto& [key, member] : kSamplings) {
    const Sampling& sampling = request.*member;
    if (sampling.resolution == 0 && sampling.scale == 1) continue;
    json[key] = {{"resolution", sampling.resolution}, {"scale", sampling.scale}};
  }
  for (const MapRequest& part : request.parts) json["parts"].push_back(request_json(part));
  return json;
}

MapRequest request_from_json(const RequestJson& json) {
  MapRequest request;
  const auto& names = kRequestKindNames;
  const auto* kind = std::find(names.begin(), names.end(), json.at("kind").get<std::string>());
  if (kind != names.end()) request.kind = static_cast<RequestKind>(kind - names.begin());
  for (const auto& [key, flag] : kRequestFlags) request.*flag = json.value(key, false);
  for (const RequestJson& layer : list_at(json, "layers")) {
    request.layers.emplace_back(layer.get_ref<const std::string&>());
  }
  const auto whole = [&](const char* key) { return whole_number(json, key); };
  request.tile = {static_cast<int>(whole("z")),
                  whole("x"),
                  whole("y"),
                  json.value("scale", 1.0),
                  json.value("resolution", 0.0),
                  json.value("rows_from_south", false)};
  request.width = whole("width");
  request.height = whole("height");
  if (json.contains("count")) request.count = whole("count");
  if (json.contains("repetitions")) request.repetitions = number_from(json.at("repetitions"));
  request.region.crs = json.value("crs", "");
  request.region.bounds = corners_from<GeoBox>(json, "bbox_wgs84");
  for (const RequestJson& ground : list_at(json, "footprints")) {
    request.region.footprints.push_back(
        {number_from(ground.at("width_m")), number_from(ground.at("height_m")),
         corners_from<GeoBox>(ground, "bbox_wgs84"), corners_from<Box>(ground, "box")});
  }
  for (const auto& [key, member] : kSamplings) {
    if (!json.contains(key)) continue;
    request.*member = {number_from(json[key].at("resolution")), number_from(json[key].at("scale"))};
  }
  for (const RequestJson& part : list_at(json, "parts")) {
    request.parts.push_back(request_from_json(part));
  }
  return request;
}

}  // namespace tilegate::detail
