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
#include "tilegate/policy/policy.hpp"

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

void place_level(std::string_view matrix_set, const Channel& channel, const Policy& policy,
                 Reading& reading) {
  if (matrix_set.empty() && channel.grid.empty()) return;
  if (!matrix_set.empty()) matrix_set.remove_suffix(1);  // Its colon.
  if (!place_on_grid(reading.request.tile, matrix_set,
                     {nullptr, policy.definition().grids, channel.grid})) {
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
                        const Policy& policy, Reading& reading) {
  const detail::UrlTemplate& url = match.route->url;
  MapRequest& request = reading.request;
  const bool has_zoom = url.has(Placeholder::z) || url.has(Placeholder::quadkey);
  request.kind = channel.kind.value_or(has_zoom ? RequestKind::tile : RequestKind::other);
  request.names_a_tile = has_zoom && request.kind == RequestKind::feature_info;

  if (url.has(Placeholder::quadkey)) {
    read_quadkey_digits(match.captures[Placeholder::quadkey], reading);
  } else if (has_zoom) {
    read_coordinates(match, reading);
  }
  read_scale_suffix(match.captures[Placeholder::scale], reading);
  if (has_zoom) place_level(match.captures[Placeholder::matrix_set], channel, policy, reading);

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
