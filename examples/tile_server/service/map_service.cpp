#include "service/map_service.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <exception>
#include <optional>

#include "service/wms.hpp"

namespace tile_server {
namespace {

constexpr unsigned kMaxZoom = 30;

bool take(std::string_view& text, std::string_view prefix) {
  if (text.substr(0, prefix.size()) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take(std::string_view& text, unsigned& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return error == std::errc();
}

/// Only the plain spelling is a tile, so what is drawn is what the policy priced.
std::optional<View> read_tile(std::string_view path) {
  unsigned z = 0, x = 0, y = 0;
  if (!(take(path, "/tiles/") && take(path, z) && take(path, "/") && take(path, x) &&
        take(path, "/") && take(path, y))) {
    return std::nullopt;
  }
  const int scale = take(path, "@2x") ? 2 : 1;
  if (path != ".png" || z > kMaxZoom || (x | y) >> z != 0) return std::nullopt;
  return View::of_tile(static_cast<int>(z), static_cast<int>(x), static_cast<int>(y), scale);
}

/// One more segment may follow, for a policy that takes the API key from the path.
bool is_wms(std::string_view path) {
  return (take(path, "/wms") || take(path, "/ows")) && (path.empty() || path.rfind('/') == 0);
}

}  // namespace

std::string_view without_unpooled_prefix(std::string_view path) {
  take(path, kUnpooledPrefix);
  return path;
}

Reply serve_map(const Map& map, std::string_view origin, std::string_view target) try {
  const std::string_view path = target.substr(0, target.find('?'));
  if (is_wms(path)) {
    return serve_wms(map, fmt::format("{}{}", origin, path),
                     target.substr(std::min(path.size() + 1, target.size())));
  }
  const std::optional<View> tile = read_tile(without_unpooled_prefix(path));
  if (!tile) {
    return Reply::text(404,
                       "Not found. Tiles are at /tiles/{z}/{x}/{y}.png, with z up to 30 and x and "
                       "y below 2^z; the WMS is at /wms.");
  }
  return {200, "image/png", map.draw(*tile).encode(Format::png)};
} catch (const std::exception& error) {
  // The cause may name files, so it is for the operator alone.
  fmt::print(stderr, "{}\n", error.what());
  return Reply::text(500, "The map could not be drawn.");
}

}  // namespace tile_server
