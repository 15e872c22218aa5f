#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

constexpr int kRounds = 1000;

/// The work that a request asks for, apart from how it is spelled.
struct Work {
  int protocol = 0;
  std::vector<std::string> layers;
  double west = 0;
  double south = 0;
  double degrees_a_pixel = 0;
  int width = 0;
  int height = 0;
  int count = 0;
};

struct Spelling {
  std::string path;
  std::vector<std::pair<std::string, std::string>> parameters;
  bool ignores_case = true;
};

constexpr int kProtocols = 10;

Spelling spell(const Work& work) {
  const double east = work.west + work.width * work.degrees_a_pixel;
  const double north = work.south + work.height * work.degrees_a_pixel;
  const auto box = fmt::format("{},{},{},{}", work.west, work.south, east, north);
  const auto lat_lon = fmt::format("{},{},{},{}", work.south, work.west, north, east);
  const auto layers = fmt::format("{}", fmt::join(work.layers, ","));
  const auto width = std::to_string(work.width);
  const auto height = std::to_string(work.height);
  const auto count = std::to_string(work.count);
  // clang-format off
  switch (work.protocol) {
    case 0: return {"/ows", {{"REQUEST", "GetMap"}, {"VERSION", "1.1.1"}, {"LAYERS", layers},
        {"SRS", "EPSG:4326"}, {"BBOX", box}, {"WIDTH", width}, {"HEIGHT", height}}};
    case 1: return {"/ows", {{"REQUEST", "GetMap"}, {"VERSION", "1.3.0"}, {"LAYERS", layers},
        {"CRS", "EPSG:4326"}, {"BBOX", lat_lon}, {"WIDTH", width}, {"HEIGHT", height}}};
    case 2: return {"/ows", {{"REQUEST", "GetFeature"}, {"VERSION", "2.0.0"}, {"COUNT", count},
        {"TYPENAMES", layers}, {"BBOX", lat_lon + ",urn:ogc:def:crs:EPSG::4326"}}};
    case 3: return {"/ows", {{"REQUEST", "GetFeatureInfo"}, {"QUERY_LAYERS", layers},
        {"FEATURE_COUNT", count}}};
    case 4: return {"/ows", {{"REQUEST", "GetCoverage"}, {"VERSION", "2.0.1"},
        {"COVERAGEID", layers}, {"SUBSET", fmt::format("Long({},{})", work.west, east)},
        {"SUBSET", fmt::format("Lat({},{})", work.south, north)},
        {"SIZE", "Long(" + width + ")"}, {"SIZE", "Lat(" + height + ")"}}};
    case 5: return {"/ows", {{"mode", "map"}, {"mapsize", width + " " + height},
        {"layers", fmt::format("{}", fmt::join(work.layers, " "))},
        {"mapext", fmt::format("{} {} {} {}", work.west, work.south, east, north)}}};
    case 6: return {"/ows", {{"REQUEST", "GetTile"}, {"LAYER", layers},
        {"TILEMATRIXSET", "WorldCRS84Quad"}, {"TILEMATRIX", "EPSG:4326:11"}}};
    case 7: return {"/arcgis/rest/services/a/MapServer/export", {{"bbox", box}, {"bboxSR", "4326"},
        {"size", width + "," + height}, {"layers", "show:" + layers}}};
    case 8: return {"/api/map", {{"collections", layers}, {"bbox", box}, {"width", width},
        {"height", height}}, false};
    default: return {"/api/collections/roads/items", {{"bbox", box}, {"limit", count}}, false};
  }
  // clang-format on
}

std::string plain_target(const Spelling& spelling) {
  std::string target = spelling.path + "?";
  for (const auto& [name, value] : spelling.parameters) target += name + "=" + escaped(value) + "&";
  return target;
}

/// A seeded sequence of requests, under one table of zoom weights.
class PriceProperty : public ::testing::TestWithParam<const char*> {
 protected:
  int pick(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }

  std::string any_layer() {
    const std::vector<std::string> names = {"roads", "ms:water", "base", "unlisted", "all"};
    return names[random_() % names.size()];
  }

  Work any_work() {
    Work work{pick(0, kProtocols - 1), {any_layer()}};
    if (pick(0, 1) == 1) work.layers.push_back(any_layer());
    work.west = pick(-180, 179);
    work.south = pick(-89, 89);
    work.degrees_a_pixel = std::ldexp(pick(64, 127), -pick(8, 26));
    work.width = pick(1, 3000);
    work.height = pick(1, 3000);
    work.count = pick(1, 20'000);
    return work;
  }

  std::string respell(const std::string& text, bool ignores_case) {
    std::string out;
    for (char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      if (ignores_case) c = pick(0, 1) == 0 ? absl::ascii_tolower(byte) : absl::ascii_toupper(byte);
      if (c == '+' || pick(0, 3) == 0) {
        out += pick(0, 1) == 0 ? fmt::format("%{:02x}", int{c}) : fmt::format("%{:02X}", int{c});
      } else {
        out += c == ' ' ? '+' : c;
      }
    }
    return out;
  }

  Price price(const std::string& target) const {
    const http::Quote quote = channels_.quote(target);
    EXPECT_EQ(quote.outcome, Outcome::allowed) << target << ": " << quote.detail;
    return quote.price.value_or(Price{});
  }

  const Channels& channels() const { return channels_; }
  std::mt19937& random() { return random_; }

 private:
  Channels channels_{std::string("{zoom_weights: ") + GetParam() +
                     ", bucket_weights: depth, layers: {roads: {factor: 1.1}, water: {factor: 0.3, "
                     "extent: [-20, 0, 60, 70]}, base: {members: [roads, water]}}}"};
  std::mt19937 random_{20260601};
};

TEST_P(PriceProperty, OrderCaseAndEscapingNeverChangeAPrice) {
  for (int round = 0; round < kRounds; ++round) {
    Spelling spelling = spell(any_work());
    const std::string plain = plain_target(spelling);
    std::shuffle(spelling.parameters.begin(), spelling.parameters.end(), random());
    std::string target = spelling.path + "?";
    for (const auto& [name, value] : spelling.parameters) {
      target +=
          respell(name, spelling.ignores_case) + "=" + respell(value, spelling.ignores_case) + "&";
    }
    ASSERT_TRUE(price(target) == price(plain)) << target << '\n' << plain;
  }
}

TEST_P(PriceProperty, MoreWorkNeverCostsLess) {
  int dearer = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Work less = any_work();
    Work more = less;
    if (round % 4 == 0) more.layers.push_back(any_layer());
    if (round % 4 == 1) more.width += pick(1, 500);
    if (round % 4 == 2) more.height += pick(1, 500);
    if (round % 4 == 3) more.count += pick(1, 500);
    const Price before = price(plain_target(spell(less)));
    const Price after = price(plain_target(spell(more)));
    ASSERT_TRUE(after.quota >= before.quota && after.bucket >= before.bucket)
        << plain_target(spell(less)) << '\n'
        << plain_target(spell(more));
    if (after.quota > before.quota) ++dearer;
  }
  EXPECT_GT(dearer, kRounds / 3);
}

TEST_P(PriceProperty, ATileCostsTheSameThroughEveryProtocol) {
  for (int round = 0; round < kRounds / 2; ++round) {
    const int z = pick(0, 24);
    const int x = pick(0, (1 << z) - 1);
    const int y = pick(0, (1 << z) - 1);
    const std::string layer = any_layer();
    const Price xyz = price(fmt::format("/xyz/{}/{}/{}/{}", layer, z, x, y));
    const std::string wms = "/ows?REQUEST=GetMap&TILED=true&WIDTH=256&HEIGHT=256&LAYERS=" + layer +
                            "&BBOX=" + tile_box(z, x, y);
    for (const std::string& target :
         {wms + "&VERSION=1.1.1&SRS=EPSG:900913", wms + "&VERSION=1.3.0&CRS=EPSG:3857",
          fmt::format("/ows?REQUEST=GetTile&LAYER={}&TILEMATRIXSET=EPSG:3857&TILEMATRIX={}"
                      "&TILECOL={}&TILEROW={}",
                      layer, z, x, y),
          fmt::format("/ows?mode=tile&layers={}&tile={}+{}+{}", layer, x, y, z),
          fmt::format("/api/collections/{}/tiles/WebMercatorQuad/{}/{}/{}", layer, z, y, x)}) {
      ASSERT_TRUE(price(target) == xyz) << target;
    }
  }
}

TEST_P(PriceProperty, ADamagedRequestIsRefusedOrHasAPriceInRange) {
  const std::vector<std::string> scraps = {"-", ",", "(", ")", "e308", "0",
                                           "*", "&", "%", ":", "."};
  int refused = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Spelling spelling = spell(any_work());
    std::string target = plain_target(spelling);
    for (int edits = pick(1, 3); edits > 0; --edits) {
      const auto at = static_cast<std::size_t>(
          pick(static_cast<int>(spelling.path.size()) + 1, static_cast<int>(target.size())));
      target.replace(at, random()() % 3, scraps[random()() % scraps.size()]);
    }
    const http::Quote quote = channels().quote(target);
    if (quote.outcome == Outcome::allowed) {
      ASSERT_TRUE(quote.price->quota >= 1 && quote.price->quota <= kMaxUnits) << target;
    } else {
      ASSERT_NE(quote.detail, "") << target;
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kRounds);
}

INSTANTIATE_TEST_SUITE_P(ZoomWeights, PriceProperty, ::testing::Values("area", "depth", "flat"));

TEST(StarterPolicy, LetsOrdinaryWorkPassForAnAnonymousCaller) {
  const auto map = [](int zoom, int width, int height, const char* layers) {
    const double resolution = web_mercator_resolution(zoom);
    return fmt::format(
        "/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&CRS=EPSG:3857&LAYERS={}"
        "&WIDTH={}&HEIGHT={}&BBOX=0,0,{:f},{:f}",
        layers, width, height, width * resolution, height * resolution);
  };
  std::vector<std::vector<std::string>> jobs;
  for (const int zoom : {2, 8, 14, 18}) {
    jobs.push_back({map(zoom, 1920, 1080, "a,b,c")});
    jobs.push_back({map(zoom, 4961, 3508, "a,b,c")});  // A3 at 300 dpi.
  }
  std::vector<std::string>& download = jobs.emplace_back();
  for (int page = 0; page < 100; ++page) {
    download.push_back(fmt::format(
        "/ows?SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=a&COUNT=1000&STARTINDEX={}",
        1000 * page));
    download.push_back(
        fmt::format("/ogcapi/collections/a/items?limit=1000&offset={}", 1000 * page));
  }

  for (const std::vector<std::string>& job : jobs) {
    auto filter = http::Filter::open(TILEGATE_STARTER_POLICY);
    ASSERT_TRUE(filter.ok()) << filter.status();
    for (const std::string& target : job) {
      const http::Admission admission = filter->admit({"GET", target});
      ASSERT_FALSE(admission.answered()) << target << ": " << admission.body();
    }
  }
}

}  // namespace
}  // namespace tilegate::test
