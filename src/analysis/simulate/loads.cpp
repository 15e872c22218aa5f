#include "analysis/simulate/loads.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <tuple>
#include <utility>

#include "analysis/simulate/load_channel.hpp"
#include "tilegate/limits/key.hpp"

namespace tilegate::analysis {
namespace {

/// On the Web Mercator square, from 0 to 1 eastwards and southwards.
struct MapPoint {
  double x = 0;
  double y = 0;
};

MapPoint map_point(double longitude, double latitude) {
  const double northing = std::asinh(std::tan(latitude * detail::kRadiansPerDegree));
  return {longitude / 360 + 0.5, std::clamp(0.5 - northing / (2 * detail::kPi), 0.0, 1.0)};
}

TileBlock tiles_between(MapPoint north_west, MapPoint south_east, int zoom) {
  const auto index = [zoom](double position) {
    return static_cast<std::int64_t>(
        std::clamp(std::ldexp(position, zoom), 0.0, std::ldexp(1, zoom) - 1));
  };
  const std::int64_t x = index(north_west.x);
  const std::int64_t y = index(north_west.y);
  return {zoom, x, y, index(south_east.x) - x + 1, index(south_east.y) - y + 1};
}

/// What the callers of one load share.
struct LoadPlan {
  LoadSpec spec;
  LoadChannel channel;
  LoadRun run;
  MapPoint north_west = map_point(spec.area.west, spec.area.north);
  MapPoint south_east = map_point(spec.area.east, spec.area.south);
};

class MadeUpCaller : public RequestSource {
 public:
  MadeUpCaller(std::shared_ptr<const LoadPlan> plan, int index, Address address)
      : plan_(std::move(plan)),
        address_(address),
        // By name, so that adding a load changes no other.
        engine_(Key::of(KeyKind::session,
                        fmt::format("{} {} {}", plan_->run.seed, index, plan_->spec.name))
                    .low) {}

  std::optional<RecordedRequest> next() final {
    const std::optional<TileBlock> block = next_block();
    if (!block || over()) return std::nullopt;
    RecordedRequest request = plan_->channel.request(*block);
    request.at = now_;
    request.peer = address_;
    return request;
  }

 protected:
  /// Waits for as long as the caller would. None when it is done.
  virtual std::optional<TileBlock> next_block() = 0;

  const LoadPlan& plan() const { return *plan_; }
  bool over() const { return now_ >= plan_->run.end; }
  void wait(double seconds) { now_ += std::llround(seconds * kSecond); }
  /// About one interval of the load's rate.
  void pause() { wait(between(0.2, 1.8) / plan_->spec.rate); }

  /// The standard's engines give the same numbers everywhere, but its distributions do not.
  double between(double least, double most) {
    return least + (most - least) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }

 private:
  std::shared_ptr<const LoadPlan> plan_;
  Address address_;
  std::mt19937_64 engine_;
  Micros now_ = plan_->run.start;
};

/// A person at a full-HD screen, who zooms in on a place, looks around, and goes to another.
class MapViewer final : public MadeUpCaller {
 public:
  using MadeUpCaller::MadeUpCaller;

 private:
  static constexpr double kScreenWidth = 1920;
  static constexpr double kScreenHeight = 1080;
  static constexpr std::size_t kCachedTiles = 2000;

  std::optional<TileBlock> next_block() override {
    while (wanted_.empty()) {
      if (over()) return std::nullopt;
      pause();
      move();
      look();
    }
    wait(between(0, 0.004));
    const TileBlock tile = wanted_.back();
    wanted_.pop_back();
    return tile;
  }

  void move() {
    const LoadSpec& spec = plan().spec;
    const double choice = between(0, 1);
    if (!zoom_ || choice < 0.04) {
      zoom_ = spec.min_zoom + static_cast<int>(between(0, 0.5) * (spec.max_zoom - spec.min_zoom));
      centre_ = {between(plan().north_west.x, plan().south_east.x),
                 between(plan().north_west.y, plan().south_east.y)};
    } else if (choice < 0.55) {
      const double east = between(-0.6, 0.6) * kScreenWidth * pixel();
      const double south = between(-0.6, 0.6) * kScreenHeight * pixel();
      centre_ = {std::clamp(centre_.x + east, plan().north_west.x, plan().south_east.x),
                 std::clamp(centre_.y + south, plan().north_west.y, plan().south_east.y)};
    } else {
      zoom_ = std::clamp(*zoom_ + (choice < 0.9 ? 1 : -1), spec.min_zoom, spec.max_zoom);
    }
  }

  /// Wants the tiles on the screen that the browser does not have.
  void look() {
    if (cached_.size() > kCachedTiles) cached_.clear();
    const MapPoint reach = {kScreenWidth / 2 * pixel(), kScreenHeight / 2 * pixel()};
    const TileBlock screen = tiles_between({centre_.x - reach.x, centre_.y - reach.y},
                                           {centre_.x + reach.x, centre_.y + reach.y}, *zoom_);
    for (std::int64_t y = screen.y; y < screen.y + screen.rows; ++y) {
      for (std::int64_t x = screen.x; x < screen.x + screen.columns; ++x) {
        if (cached_.emplace(*zoom_, x, y).second) wanted_.push_back({*zoom_, x, y});
      }
    }
  }

  double pixel() const { return std::ldexp(1.0 / 256, -*zoom_); }

  std::optional<int> zoom_;
  MapPoint centre_;
  std::vector<TileBlock> wanted_;
  absl::flat_hash_set<std::tuple<int, std::int64_t, std::int64_t>> cached_;
};

/// Takes all of the area, row by row and zoom by zoom: a crawler in tiles, an export in large maps.
class PyramidWalker final : public MadeUpCaller {
 public:
  using MadeUpCaller::MadeUpCaller;

 private:
  std::optional<TileBlock> next_block() override {
    if (row_ >= level_.rows) {
      if (level_.z == plan().spec.max_zoom) return std::nullopt;
      level_ = level(level_.z + 1);
      row_ = 0;
    }
    const TileBlock block = {level_.z, level_.x + column_, level_.y + row_,
                             std::min(side_, level_.columns - column_),
                             std::min(side_, level_.rows - row_)};
    column_ += side_;
    if (column_ >= level_.columns) {
      column_ = 0;
      row_ += side_;
    }
    pause();
    return block;
  }

  TileBlock level(int zoom) const {
    return tiles_between(plan().north_west, plan().south_east, zoom);
  }

  std::int64_t side_ = plan().spec.kind == LoadKind::wms_export ? 8 : 1;
  TileBlock level_ = level(plan().spec.min_zoom);
  std::int64_t column_ = 0;
  std::int64_t row_ = 0;
};

}  // namespace

void add_loads(Traffic& traffic, const std::vector<LoadSpec>& loads, const PolicyDefinition& policy,
               const LoadRun& run) {
  std::uint32_t last_address = 0xC612'0000;  // 198.18.0.0/15 is set aside for benchmarks.
  for (const LoadSpec& load : loads) {
    const auto plan = std::make_shared<const LoadPlan>(LoadPlan{load, {policy, load}, run});
    for (int i = 0; i < load.count; ++i) {
      const Address address = load.ip ? *load.ip : Address::v4(++last_address);
      if (load.kind == LoadKind::viewer) {
        traffic.add(std::make_unique<MapViewer>(plan, i, address));
      } else {
        traffic.add(std::make_unique<PyramidWalker>(plan, i, address));
      }
    }
  }
}

}  // namespace tilegate::analysis
