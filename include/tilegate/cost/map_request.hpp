#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tilegate/cost/detail/names.hpp"
#include "tilegate/cost/region.hpp"
#include "tilegate/cost/zoom.hpp"

namespace tilegate {

enum class RequestKind : std::uint8_t {
  tile,
  map,
  feature_info,
  features,
  coverage,
  metadata,
  write,
  other,
};

inline constexpr std::array<std::string_view, 8> kRequestKindNames = {
    "tile", "map", "feature_info", "features", "coverage", "metadata", "write", "other"};

constexpr std::string_view to_string(RequestKind kind) {
  return kRequestKindNames[static_cast<std::size_t>(kind)];
}

struct Tile {
  int z = 0;  ///< 0 to `kMaxZoom`.
  std::int64_t x = 0;
  std::int64_t y = 0;
  double scale = 1;  ///< 2 for `@2x`.
  /// Metres a pixel at level `z` of the tile's grid: 0 if `z` is a Web Mercator zoom, and NaN,
  /// which takes the dearest weight, if it is not known.
  double resolution = 0;
  bool rows_from_south = false;  ///< As in TMS.
};

/// How a coverage is sampled along an axis for which the request gives no number of pixels.
struct Sampling {
  double resolution = 0;  ///< Metres a pixel, or 0 for the layer's `native_resolution`.
  double scale = 1;       ///< 2 for twice as many pixels as that resolution gives.
};

/// What a request asks a map server to do, whatever the protocol. Its views need only outlive the
/// call that it is passed to. Making one for a tile allocates nothing. Members may be added.
struct MapRequest {
  MapRequest() = default;
  MapRequest(RequestKind request_kind) : kind(request_kind) {}
  MapRequest(Tile requested) : kind(RequestKind::tile), tile(requested) {}

  /// Whether it names this layer, in any letter case and with any prefix such as `ms:`, or may use
  /// every layer. It does not know which groups hold the layer.
  bool may_use_layer(std::string_view name) const {
    const auto means_it = [&](std::string_view given) {
      return detail::is_named(detail::without_prefix(given), {detail::without_prefix(name), "all"});
    };
    const auto uses_it = [&](const MapRequest& part) { return part.may_use_layer(name); };
    return every_layer || (kind == RequestKind::map && layers.empty()) ||
           std::any_of(layers.begin(), layers.end(), means_it) ||
           std::any_of(parts.begin(), parts.end(), uses_it);
  }

  RequestKind kind = RequestKind::other;
  bool unknown = false;       ///< An `other` operation that nobody recognised.
  bool every_layer = false;   ///< Beside `layers`, it may use any layer that the service has.
  bool paged = false;         ///< The server picks the count: `default_limit`, or `count` if more.
  bool hits_only = false;     ///< The features are counted and not returned.
  bool join = false;          ///< The features of `layers` are joined.
  bool names_a_tile = false;  ///< A `feature_info` request that points into `tile`.

  absl::InlinedVector<std::string_view, 4> layers;
  Tile tile;
  std::int64_t width = 0;             ///< Pixels, or 0 if the request does not say.
  std::int64_t height = 0;            ///< Pixels, or 0 if the request does not say.
  std::optional<std::int64_t> count;  ///< The most features that it asks for.
  Region region;                      ///< Empty for a tile, which has `tile` instead.
  Sampling sampling_x;
  Sampling sampling_y;

  /// The queries of a request that holds several. It then costs their sum, and its own members
  /// only describe it.
  std::vector<MapRequest> parts;

  /// How many times the work is done, as for the tiles of an export or the pages of an atlas. It
  /// multiplies the price. It is 1 or more, and infinite if the request sets no limit.
  double repetitions = 1;
  bool atlas =
      false;  ///< It is done once for each feature, so `max_features` limits `repetitions`.
  bool feature_export = false;  ///< The server's `max_features` does not apply to it.
};

}  // namespace tilegate
