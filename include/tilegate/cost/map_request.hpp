#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string_view>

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

inline constexpr int kMaxZoom = 30;

struct Tile {
  int z = 0;  ///< 0 to `kMaxZoom`.
  std::int64_t x = 0;
  std::int64_t y = 0;
  double scale = 1;  ///< 2 for `@2x`.
};

/// What a request asks a map server to do, whatever the protocol. Its views need only outlive the
/// call that it is passed to.
struct MapRequest {
  MapRequest() = default;
  MapRequest(RequestKind request_kind) : kind(request_kind) {}
  MapRequest(Tile requested) : kind(RequestKind::tile), tile(requested) {}

  RequestKind kind = RequestKind::other;
  absl::InlinedVector<std::string_view, 4> layers;
  Tile tile;
};

}  // namespace tilegate
