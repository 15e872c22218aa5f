#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tilegate/cost/detail/layer_rate.hpp"
#include "tilegate/cost/detail/request_zoom.hpp"

namespace tilegate::analysis {

/// The pixels of a tile or an image, in tiles of 256.
inline double size_in_tiles(const MapRequest& request) {
  if (request.kind == RequestKind::tile) return request.tile.scale * request.tile.scale;
  return static_cast<double>(request.width) * static_cast<double>(request.height) /
         detail::kTilePixels;
}

/// How much of the map one caller asked for at each zoom.
///
/// A person sees a screenful at any zoom, so the ground that they cover shrinks fourfold with each.
/// An extract covers the same ground at all of them.
class ZoomProfile {
 public:
  struct Level {
    int zoom = 0;
    std::uint64_t requests = 0;
    double tiles = 0;

    /// In maps of the whole world. Ground that is asked for twice counts twice.
    double coverage() const { return std::ldexp(tiles, -2 * zoom); }
  };

  struct Sweep {
    int from = 0;
    int to = 0;
  };

  void add(const MapRequest& request) {
    const std::optional<std::uint8_t> zoom = detail::zoom_of(request);
    if (!zoom) return;
    auto level = std::partition_point(levels_.begin(), levels_.end(),
                                      [&](const Level& each) { return each.zoom < *zoom; });
    if (level == levels_.end() || level->zoom != *zoom) level = levels_.insert(level, {*zoom});
    ++level->requests;
    level->tiles += request.kind == RequestKind::tile ? 1 : size_in_tiles(request);
  }

  /// Those that were asked for, in order.
  const std::vector<Level>& levels() const { return levels_; }

  /// The longest run of zooms whose coverage is flat, if it is long and deep enough for an extract.
  std::optional<Sweep> sweep() const {
    constexpr int kFewestZooms = 4;
    constexpr double kFewestTiles = 1000;  // A screen shows all the world down to zoom 3.
    std::optional<Sweep> longest;
    for (std::size_t last = 0; last < levels_.size(); ++last) {
      const Sweep run = {levels_[start_of_flat_run(last)].zoom, levels_[last].zoom};
      if (levels_[last].tiles < kFewestTiles || run.to - run.from + 1 < kFewestZooms) continue;
      if (!longest || run.to - run.from >= longest->to - longest->from) longest = run;
    }
    return longest;
  }

 private:
  std::size_t start_of_flat_run(std::size_t last) const {
    constexpr double kMostSpread = 2;
    double least = levels_[last].coverage();
    double most = least;
    std::size_t first = last;
    for (; first > 0 && levels_[first - 1].zoom + 1 == levels_[first].zoom; --first) {
      least = std::min(least, levels_[first - 1].coverage());
      most = std::max(most, levels_[first - 1].coverage());
      if (most > kMostSpread * least) break;
    }
    return first;
  }

  std::vector<Level> levels_;
};

}  // namespace tilegate::analysis
