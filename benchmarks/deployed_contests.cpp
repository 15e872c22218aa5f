// What users run: the public interface with metrics on, and consumers and zooms drawn at random.

#include <array>
#include <cmath>
#include <random>

#include "deployed_floors.hpp"
#include "folly_peers.hpp"
#include "tiered_gate.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::bench {
namespace {

/// A prime number of them, so that each consumer asks for every zoom in time.
constexpr std::size_t kDrawn = 251;

std::vector<Tile> random_tiles() {
  std::mt19937 random(1);
  std::vector<Tile> tiles(kDrawn);
  for (Tile& tile : tiles) {
    const int z = static_cast<int>(random() % 19);
    const auto place = [&] { return static_cast<std::int64_t>(random() % (1U << z)); };
    tile = {z, place(), place()};
  }
  return tiles;
}

std::size_t next_draw() {
  thread_local std::size_t next = 0;
  return next = next + 1 < kDrawn ? next + 1 : 0;
}

std::string tile_url(const Tile& tile) {
  return fmt::format("/tiles/{}/{}/{}.png", tile.z, tile.x, tile.y);
}

std::string get_map_url(const Tile& tile) {
  constexpr double kHalfWorld = 20'037'508.342789244;
  const double side = std::ldexp(2 * kHalfWorld, -tile.z);
  const double west = static_cast<double>(tile.x) * side - kHalfWorld;
  const double north = kHalfWorld - static_cast<double>(tile.y) * side;
  return fmt::format(
      "/wms?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS=roads&STYLES=&FORMAT=image%2Fpng"
      "&CRS=EPSG%3A3857&WIDTH=256&HEIGHT=256&BBOX={},{},{},{}",
      west, north - side, west + side, north);
}

std::vector<std::string> random_urls(std::string (*url_of)(const Tile&)) {
  std::vector<std::string> urls;
  for (const Tile& tile : random_tiles()) urls.push_back(url_of(tile));
  return urls;
}

Contestant gate_on_tiles(bool with_metrics) {
  return [with_metrics] {
    const auto gate = gate_of(tiered_policy(kConsumers), metrics_if(with_metrics));
    return over_names(kConsumers, [gate, tiles = random_tiles()](std::string_view name) {
      return gate->admit({name}, "cadastre", tiles[next_draw()]).allowed();
    });
  };
}

/// With a key, metrics, headers and settling.
Contestant filter_on(std::string (*url_of)(const Tile&)) {
  return [url_of] {
    PolicyDefinition definition = tiered_policy(kConsumers, everyday_limits());
    for (Consumer& each : definition.consumers) each.api_keys = {digest_api_key(each.name)};
    definition.domains[0].channels = {{"tiles", "/tiles/{z}/{x}/{y}.png"},
                                      {"wms", "/wms", Protocol::ows}};
    const auto filter = std::make_shared<http::Filter>(gate_of(definition, metrics_if(true)));
    return over_names(kConsumers, [filter, urls = random_urls(url_of)](std::string_view key) {
      const std::array<http::Field, 2> headers = {{{"Host", "maps.example"}, {"X-Api-Key", key}}};
      http::Admission admission = filter->admit({"GET", urls[next_draw()], headers});
      admission.for_each_header(ignore_header);
      admission.settle({200});
      return !admission.answered();
    });
  };
}

template <typename Ledger>
Contestant floor_on_tiles(bool with_metrics) {
  return [with_metrics] {
    const auto floor = std::make_shared<GateFloor<Ledger>>(with_metrics);
    return over_names(kConsumers, [floor, tiles = random_tiles()](std::string_view name) {
      return floor->admit_name(name, tiles[next_draw()].z);
    });
  };
}

template <typename Ledger>
Contestant floor_on(std::string (*url_of)(const Tile&), int (*zoom_of)(std::string_view)) {
  return [=] {
    const auto floor = std::make_shared<GateFloor<Ledger>>(true);
    return over_names(kConsumers, [=, urls = random_urls(url_of)](std::string_view key) {
      return floor->admit_api_key(key, zoom_of(urls[next_draw()]));
    });
  };
}

void add_beside_folly(Measurements& all, std::string name, std::optional<double> target,
                      Contestant ours, bool tuned = false) {
  all.push_back(measurement_of(
      {std::move(name), Goal::at_least, target, std::move(ours), folly_with(kConsumers, tuned)}));
}

template <typename Ledger>
void add_floors(Measurements& all, const std::string& floor) {
  const auto add = [&](const char* name, Contestant ours, bool tuned = false) {
    add_beside_folly(all, floor + name, {}, std::move(ours), tuned);
  };
  add("Gate::admit / folly", floor_on_tiles<Ledger>(false));
  add("Gate::admit / tuned folly", floor_on_tiles<Ledger>(false), true);
  add("Gate::admit with metrics / folly", floor_on_tiles<Ledger>(true));
  add("the filter on a tile / folly", floor_on<Ledger>(tile_url, zoom_of_tile_url));
  add("the filter on a GetMap / folly", floor_on<Ledger>(get_map_url, zoom_of_get_map_url));
}

}  // namespace

void add_deployed_contests(Measurements& all) {
  add_beside_folly(all, "deployed: Gate::admit / folly", 2.5, gate_on_tiles(false));
  add_beside_folly(all, "deployed: Gate::admit / tuned folly", 1, gate_on_tiles(false), true);
  add_beside_folly(all, "deployed: Gate::admit with metrics / folly", 1.2, gate_on_tiles(true));
  add_beside_folly(all, "deployed: filter on a tile / folly", 0.4, filter_on(tile_url));
  add_beside_folly(all, "deployed: filter on a GetMap / folly", 0.2, filter_on(get_map_url));
  add_floors<FlatLedger>(all, "floor of ");
  add_floors<BillingLedger>(all, "billing floor of ");
  all.push_back(measurement_of({"deployed: two threads with metrics / one", Goal::at_least, 1.7,
                                gate_on_tiles(true), gate_on_tiles(true), 2, true, 1}));
}

}  // namespace tilegate::bench
