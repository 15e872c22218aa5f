#include "protocols/esri_json.hpp"

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "protocols/json_reader.hpp"

namespace tilegate::protocols {
namespace {

/// A name that is no code, which `locate` takes as a CRS of any unit.
constexpr std::string_view kCrsByDefinition = "wkt";

std::string wkid_code(std::int64_t wkid) {
  constexpr std::int64_t kLastEpsgCode = 32767;
  return fmt::format("{}:{}", wkid <= kLastEpsgCode || wkid == 900913 ? "EPSG" : "ESRI", wkid);
}

std::optional<std::int64_t> json_integer(JsonReader& json) {
  const std::string_view text = json.number();
  return text.find('.') == text.npos ? parse_integer(text) : std::nullopt;
}

std::string spatial_reference(JsonReader& json) {
  if (json.take_null()) return {};
  std::optional<std::int64_t> wkid;
  std::optional<std::int64_t> latest_wkid;
  bool has_wkid = false;
  bool has_definition = false;
  json.object([&](std::string_view key) {
    has_wkid = has_wkid || key == "wkid";
    has_definition = has_definition || key == "wkt";
    if (key == "wkid") {
      wkid = json_integer(json);
    } else if (key == "latestWkid") {
      latest_wkid = json_integer(json);
    } else {
      json.skip();
    }
  });
  if (!has_wkid) wkid = latest_wkid;
  return wkid && !has_definition ? wkid_code(*wkid) : std::string(kCrsByDefinition);
}

/// The box around all the shapes in a geometry, since `geometryType` picks one.
class EsriShapes {
 public:
  explicit EsriShapes(JsonReader& json) : json_(json) {}

  /// Consumes the value of one of the geometry's members.
  void read(std::string_view key) {
    if (Coordinate* const coordinate = coordinate_named(key)) {
      *coordinate = {true, parse_number(json_.number())};
    } else if (key == "points") {
      read_points();
    } else if (key == "rings" || key == "paths") {
      read_list([this] { read_points(); });
    } else {
      if (key == "curveRings" || key == "curvePaths") is_sound_ = false;
      json_.skip();
    }
  }

  std::optional<Box> box() {
    if (x_.is_given) add(x_.value, y_.value);
    const bool has_other_shapes = !is_empty();
    if (min_x_.is_given) {
      add(min_x_.value, min_y_.value);
      add(max_x_.value, max_y_.value);
    }
    if (!is_sound_ || is_empty()) return std::nullopt;
    if (!min_x_.is_given || min_x_.value <= max_x_.value) return box_;
    // Corners out of order may mean the other way round the globe.
    if (has_other_shapes) return std::nullopt;
    return Box{box_.max_x, box_.min_y, box_.min_x, box_.max_y};
  }

 private:
  struct Coordinate {
    bool is_given = false;
    std::optional<double> value;
  };

  Coordinate* coordinate_named(std::string_view key) {
    if (key == "x") return &x_;
    if (key == "y") return &y_;
    if (key == "xmin") return &min_x_;
    if (key == "ymin") return &min_y_;
    if (key == "xmax") return &max_x_;
    return key == "ymax" ? &max_y_ : nullptr;
  }

  void read_list(absl::FunctionRef<void()> read_item) {
    if (!json_.take_null() && !json_.array(read_item)) is_sound_ = false;
  }

  void read_points() {
    read_list([this] {
      std::array<std::optional<double>, 2> point;
      std::size_t axis = 0;
      json_.array([&] {
        const std::string_view text = json_.number();
        if (axis < point.size() && is_sound_) point[axis++] = parse_number(text);
      });
      add(point[0], point[1]);
    });
  }

  void add(std::optional<double> x, std::optional<double> y) {
    if (!x || !y) {
      is_sound_ = false;
      return;
    }
    box_ = hull(box_, {*x, *y, *x, *y});
  }

  bool is_empty() const { return box_.min_x > box_.max_x; }

  JsonReader& json_;
  Coordinate x_, y_, min_x_, min_y_, max_x_, max_y_;
  Box box_ = kEmptyBox;
  bool is_sound_ = true;
};

/// ArcGIS is lenient, so what is not JSON is no flaw: it only bounds nothing.
EsriGeometry json_geometry(std::string_view text) {
  JsonReader json(text);
  EsriShapes shapes(json);
  std::string crs;
  json.object([&](std::string_view key) {
    if (key != "spatialReference") return shapes.read(key);
    crs = spatial_reference(json);
  });
  return json.ended_well() ? EsriGeometry{shapes.box(), std::move(crs)} : EsriGeometry{};
}

/// `source.mapLayerId` of an entry of `dynamicLayers`.
std::optional<std::int64_t> map_layer_id(JsonReader& json) {
  std::optional<std::int64_t> id;
  json.object([&](std::string_view key) {
    if (key != "source") return json.skip();
    id.reset();
    json.object([&](std::string_view inner) {
      if (inner != "mapLayerId") return json.skip();
      id = json_integer(json);
    });
  });
  return id;
}

}  // namespace

EsriGeometry read_esri_geometry(Source& source, std::string_view name) {
  const std::string_view text = detail::trim(source.parameters().value(name));
  if (text.empty()) return {};
  if (text.front() == '{') return json_geometry(text);
  Words words = split(text, ",");
  if (words.size() == 2) words = {words[0], words[1], words[0], words[1]};
  return {source.box(name, words), {}};
}

std::string read_esri_crs(Source& source, std::string_view name) {
  const std::string_view text = detail::trim(source.parameters().value(name));
  if (text.empty()) return {};
  if (const std::optional<std::int64_t> wkid = parse_integer(text)) return wkid_code(*wkid);
  if (text.front() != '{') return std::string(text);
  JsonReader json(text);
  const std::string crs = spatial_reference(json);
  return json.ended_well() ? crs : std::string(kCrsByDefinition);
}

std::vector<std::string> read_dynamic_layers(Source& source) {
  JsonReader json(source.parameters().value("dynamicLayers"));
  std::vector<std::string> ids;
  const bool is_array = json.array([&] {
    const std::optional<std::int64_t> id = map_layer_id(json);
    if (ids.size() <= kMaxLayers) ids.push_back(id ? std::to_string(*id) : "");
  });
  if (is_array && json.ended_well()) return ids;
  source.refuse("dynamicLayers", "must be a JSON array");
  return {};
}

}  // namespace tilegate::protocols
