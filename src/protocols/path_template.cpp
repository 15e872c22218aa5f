#include "protocols/path_template.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>

#include "protocols/source.hpp"
#include "protocols/tiles.hpp"
#include "tilegate/cost/detail/layer_rate.hpp"

namespace tilegate::protocols {
namespace {

using detail::Placeholder;

[[gnu::noinline]] std::int64_t any_number(std::string_view digits, int base, std::string_view name,
                                          Reading& reading) {
  std::int64_t number = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number, base);
  if (result.ec == std::errc::result_out_of_range) {
    reading.refuse(name, fmt::format("{} is out of range.", name));
  }
  return number;
}

/// 0 if the template lacks it.
std::int64_t captured_number(const detail::RouteMatch& match, Placeholder which,
                             std::string_view name, Reading& reading) {
  const std::string_view digits = match.captures[which];
  const bool is_hex = match.route->url.notation(which) == detail::Notation::hex;
  if (is_hex || digits.size() > 18 || detail::starts_with(digits, "-")) {
    return any_number(digits, is_hex ? 16 : 10, name, reading);
  }
  // The template has checked the digits, and so few cannot overflow.
  std::int64_t number = 0;
  for (const char digit : digits) number = 10 * number + (digit - '0');
  return number;
}

void read_coordinates(const detail::RouteMatch& match, Reading& reading) {
  Tile& tile = reading.request.tile;
  const std::int64_t z = captured_number(match, Placeholder::z, "z", reading);
  tile.x = captured_number(match, Placeholder::x, "x", reading);
  tile.y = captured_number(match, Placeholder::y, "y", reading);
  const detail::UrlTemplate& url = match.route->url;
  tile.rows_from_south = url.has(Placeholder::minus_y);
  if (!url.has(Placeholder::x) || !url.has(Placeholder::y)) tile.x = kUnknownColumn;
  if (z < 0 || z > kMaxZoom) {
    return reading.refuse("z", fmt::format("z must be from 0 to {}.", kMaxZoom));
  }
  tile.z = static_cast<int>(z);
}

void read_quadkey_digits(std::string_view digits, Reading& reading) {
  if (const std::optional<Tile> tile = quadkey_tile(digits)) {
    reading.request.tile = *tile;
  } else {
    reading.refuse("quadkey", fmt::format("quadkey has more than {} digits.", kMaxZoom));
  }
}

void place_level(std::string_view matrix_set, const Channel& channel,
                 const std::vector<Grid>& grids, Reading& reading) {
  if (matrix_set.empty() && channel.grid.empty()) return;
  if (!matrix_set.empty()) matrix_set.remove_suffix(1);  // Its colon.
  if (!place_on_grid(reading.request.tile, matrix_set, {nullptr, grids, channel.grid})) {
    reading.refuse("z", "z is not a level of its grid.");
  }
}

/// `suffix` is empty, or like `@2x`.
void read_scale_suffix(std::string_view suffix, Reading& reading) {
  if (suffix.empty()) return;
  double scale = 0;
  if (!absl::SimpleAtod(detail::to_absl(suffix.substr(1, suffix.size() - 2)), &scale) ||
      scale <= 0 || !std::isfinite(scale)) {
    return reading.refuse("scale", "scale must be a number above 0, as in @2x.");
  }
  reading.request.tile.scale = scale;
}

/// The pixels that a placeholder gives, or 0.
std::int64_t captured_size(Source& source, const detail::RouteMatch& match, Placeholder which,
                           std::string_view name) {
  return source.size(name, detail::trim(match.captures[which]));
}

/// Reads `{width:px}`, `{height:px}`, `{size:px}` and `{bbox:degrees}`.
[[gnu::noinline]] void read_measures(const detail::RouteMatch& match, bool has_zoom,
                                     Reading& reading) {
  const Parameters none(reading);
  const Surroundings surroundings;
  Source source(none, reading, surroundings);
  const std::int64_t side = captured_size(source, match, Placeholder::size, "size");
  const std::int64_t width =
      std::max(side, captured_size(source, match, Placeholder::width, "width"));
  const std::int64_t height =
      std::max(side, captured_size(source, match, Placeholder::height, "height"));
  MapRequest& request = reading.request;
  Tile& tile = request.tile;
  if (request.kind == RequestKind::tile) {
    tile.scale *=
        std::max(1.0, tile_scale(width > 0 ? width : height, height > 0 ? height : width));
    return;
  }

  const auto scaled = [&tile](std::int64_t pixels) {
    const double stated =
        pixels > 0 || tile.scale <= 1 ? static_cast<double>(pixels) : detail::kAssumedMapSide;
    return detail::whole_units(stated * tile.scale);
  };
  request.width = scaled(width);
  request.height = scaled(height);
  if (const Words corners = split(match.captures[Placeholder::bbox], ","); !corners.empty()) {
    if (const std::optional<Box> box = source.box("bbox", corners)) {
      request.region = source.place_either_way(*box, detail::kLonLat, AxisOrder::east_north);
    }
  } else if (has_zoom && width > 0 && height > 0) {
    const double resolution =
        tile.resolution != 0 ? tile.resolution : web_mercator_resolution(tile.z);
    request.region.footprints = {
        {static_cast<double>(width) * resolution, static_cast<double>(height) * resolution}};
  }
}

void read_layer_list(std::string_view list, Reading& reading) {
  WordReader layers(list, ",");
  for (std::string_view layer; !(layer = layers.next()).empty();) {
    if (!add_layer(reading, "layers", layer, 1, reading.request)) return;
  }
}

/// Every OGC request in XML has its service as an attribute, or OGC's namespace.
bool is_ogc_xml(std::string_view xml) {
  // The last letters that were seen, one in each byte, so that no copy of the body is needed.
  constexpr auto packed = [](std::string_view word) {
    std::uint64_t letters = 0;
    for (const char c : word) letters = letters << 8 | static_cast<unsigned char>(c);
    return letters;
  };
  constexpr std::uint64_t kService = packed("service=");
  constexpr std::uint64_t kOpenGis = packed("opengis");
  std::uint64_t last = 0;
  for (const char c : xml) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte <= ' ') continue;
    last = last << 8 | static_cast<unsigned char>(absl::ascii_tolower(byte));
    if (last == kService || last << 8 == kOpenGis << 8) return true;
  }
  return false;
}

}  // namespace

void read_path_template(const detail::RouteMatch& match, const Channel& channel,
                        const std::vector<Grid>& grids, Reading& reading) {
  const detail::UrlTemplate& url = match.route->url;
  MapRequest& request = reading.request;
  const bool has_zoom = url.has(Placeholder::z) || url.has(Placeholder::quadkey);
  const bool has_measures = url.has(Placeholder::width) || url.has(Placeholder::height) ||
                            url.has(Placeholder::size) || url.has(Placeholder::bbox);
  const bool is_map = has_measures && !url.has(Placeholder::x) && !url.has(Placeholder::quadkey);
  const RequestKind plain_kind = has_zoom ? RequestKind::tile : RequestKind::other;
  request.kind = channel.kind.value_or(is_map ? RequestKind::map : plain_kind);
  request.names_a_tile = has_zoom && request.kind == RequestKind::feature_info;

  if (url.has(Placeholder::quadkey)) {
    read_quadkey_digits(match.captures[Placeholder::quadkey], reading);
  } else if (has_zoom) {
    read_coordinates(match, reading);
  }
  read_scale_suffix(match.captures[Placeholder::scale], reading);
  if (has_zoom) place_level(match.captures[Placeholder::matrix_set], channel, grids, reading);
  if (has_measures) read_measures(match, has_zoom, reading);

  if (url.has(Placeholder::layers)) read_layer_list(match.captures[Placeholder::layers], reading);
  // A list of nothing but commas: a server may take that for its default layers.
  request.every_layer = url.has(Placeholder::layers) && request.layers.empty();
}

void refuse_ows(const detail::UrlTemplate& url, const Parameters& parameters, std::string_view xml,
                Reading& reading) {
  if (parameters.empty() && xml.empty()) return;
  for (const std::string_view name : {"REQUEST", "mode"}) {
    if (parameters.has(name) && !url.names_parameter(name)) {
      reading.refuse(name, fmt::format("This path takes no {} parameter.", name));
    }
  }
  if (!xml.empty() && is_ogc_xml(xml)) reading.refuse({}, "This path takes no OGC request.");
}

}  // namespace tilegate::protocols
