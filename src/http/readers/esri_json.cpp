#include "http/readers/esri_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace tilegate::http::readers {
namespace {

using Json = nlohmann::json;

/// A name that is no code, which `locate` takes as a CRS of any unit.
constexpr std::string_view kCrsByDefinition = "wkt";

/// A discarded value if it is not JSON. ArcGIS also takes keys without quotes, so that is no flaw:
/// it only bounds nothing.
Json parse_json(std::string_view text) { return Json::parse(text, nullptr, false); }

/// Null if there is none.
const Json& member(const Json& object, const char* name) {
  static const Json none;
  const auto found = object.find(name);
  return found != object.end() ? *found : none;
}

std::string wkid_code(std::int64_t wkid) {
  constexpr std::int64_t kLastEpsgCode = 32767;
  return fmt::format("{}:{}", wkid <= kLastEpsgCode || wkid == 900913 ? "EPSG" : "ESRI", wkid);
}

std::string spatial_reference(const Json& reference) {
  if (reference.is_null()) return {};
  const Json& wkid = member(reference, reference.contains("wkid") ? "wkid" : "latestWkid");
  if (wkid.is_number_integer() && !reference.contains("wkt")) {
    return wkid_code(wkid.get<std::int64_t>());
  }
  return std::string(kCrsByDefinition);
}

class Hull {
 public:
  void add(const Json& x, const Json& y) {
    if (!x.is_number() || !y.is_number()) {
      is_sound_ = false;
      return;
    }
    box_ = {std::min(box_.min_x, x.get<double>()), std::min(box_.min_y, y.get<double>()),
            std::max(box_.max_x, x.get<double>()), std::max(box_.max_y, y.get<double>())};
  }

  void add_points(const Json& points) {
    for (const Json& point : points) {
      if (point.is_array() && point.size() >= 2) {
        add(point[0], point[1]);
      } else {
        is_sound_ = false;
      }
    }
  }

  std::optional<Box> box() const {
    if (!is_sound_ || box_.min_x > box_.max_x) return std::nullopt;
    return box_;
  }

 private:
  Box box_ = {HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  bool is_sound_ = true;
};

/// Around all the shapes in it, since `geometryType` picks one.
std::optional<Box> json_box(const Json& geometry) {
  if (geometry.contains("curveRings") || geometry.contains("curvePaths")) return std::nullopt;
  Hull hull;
  if (geometry.contains("xmin")) {
    hull.add(member(geometry, "xmin"), member(geometry, "ymin"));
    hull.add(member(geometry, "xmax"), member(geometry, "ymax"));
    // Corners out of order may mean the other way round the globe.
    if (hull.box() && member(geometry, "xmin") > member(geometry, "xmax")) {
      const Box box = *hull.box();
      return Box{box.max_x, box.min_y, box.min_x, box.max_y};
    }
  }
  if (geometry.contains("x")) hull.add(member(geometry, "x"), member(geometry, "y"));
  hull.add_points(member(geometry, "points"));
  for (const char* name : {"rings", "paths"}) {
    for (const Json& line : member(geometry, name)) hull.add_points(line);
  }
  return hull.box();
}

}  // namespace

EsriGeometry read_esri_geometry(Source& source, std::string_view name) {
  const std::string_view text = detail::trim(source.parameters().value(name).value_or(""));
  if (text.empty()) return {};
  if (text.front() == '{') {
    const Json geometry = parse_json(text);
    return {json_box(geometry), spatial_reference(member(geometry, "spatialReference"))};
  }
  Words words = split(text, ",");
  if (words.size() == 2) words = {words[0], words[1], words[0], words[1]};
  return {source.box(name, words), {}};
}

std::string read_esri_crs(Source& source, std::string_view name) {
  const std::string_view text = detail::trim(source.parameters().value(name).value_or(""));
  if (text.empty()) return {};
  if (const std::optional<std::int64_t> wkid = parse_integer(text)) return wkid_code(*wkid);
  if (text.front() == '{') return spatial_reference(parse_json(text));
  return std::string(text);
}

std::vector<std::string> read_dynamic_layers(Source& source) {
  const Json layers = parse_json(source.parameters().value("dynamicLayers").value_or(""));
  if (!layers.is_array()) {
    source.refuse("dynamicLayers", "must be a JSON array");
    return {};
  }
  std::vector<std::string> ids;
  for (const Json& layer : layers) {
    const Json& id = member(member(layer, "source"), "mapLayerId");
    ids.push_back(id.is_number_integer() ? std::to_string(id.get<std::int64_t>()) : "");
  }
  return ids;
}

}  // namespace tilegate::http::readers
