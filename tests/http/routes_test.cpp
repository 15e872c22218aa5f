#include "tilegate/policy/detail/routes.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/http/request.hpp"

namespace tilegate::detail {
namespace {

constexpr int kNone = -1;

class RoutesTest : public testing::Test {
 protected:
  void add(const Channel& channel) { ASSERT_EQ(routes_.add(channel, count_++), std::nullopt); }
  void add(std::string url_path) { add(Channel{"channel", std::move(url_path)}); }

  /// The channel's number.
  int find(std::string_view path, const std::vector<http::Field>& parameters = {}) {
    Destination destination{method, host, {}};
    split_path(path, destination.path);
    match_ = {};
    routes_.find(destination, parameters, match_);
    return match_.route != nullptr ? static_cast<int>(match_.route->channel) : kNone;
  }

  std::string_view captured(Placeholder which) const { return match_.captures[which]; }

  std::string_view method = "GET";
  std::string_view host;

 private:
  Routes routes_;
  std::size_t count_ = 0;
  RouteMatch match_;
};

TEST_F(RoutesTest, TheFirstMatchWinsWhereverItIsInTheTree) {
  add("/{style}/5/{x}/{y}.png");
  add("/roads/{z}/{x}/{y}.png");
  add("/**");
  add("/roads/legend");
  EXPECT_EQ(find("/roads/5/1/2.png"), 0);
  EXPECT_EQ(find("/roads/6/1/2.png"), 1);
  EXPECT_EQ(find("/roads/legend"), 2);
  EXPECT_EQ(find("/"), 2);
}

TEST_F(RoutesTest, NormalisesPaths) {
  add("/tiles//{z}/{x}/{y}/");
  for (const char* path :
       {"/tiles/1/2/3", "//tiles///1/./2/3/", "/free/../tiles/1/2/3", "/../../tiles/1/2/9/../3"}) {
    EXPECT_EQ(find(path), 0) << path;
    EXPECT_EQ(captured(Placeholder::y), "3") << path;
  }
  EXPECT_EQ(find("/tiles/1/2"), kNone);
  EXPECT_EQ(find("/tiles/1/2/3/4"), kNone);
  EXPECT_EQ(find("/Tiles/1/2/3"), kNone);
}

TEST_F(RoutesTest, CoordinatesMustBeNumbers) {
  add("/t/{z}/{x}/{y}.png");
  for (const char* path : {"/t/a/1/2.png", "/t/3x/1/2.png", "/t/3/1.5/2.png", "/t/3/-/2.png",
                           "/t/3/1/.png", "/t/3/1/2.pngx", "/t/EPSG:/1/2.png", "/t/3/a:1/2.png"}) {
    EXPECT_EQ(find(path), kNone) << path;
  }
  EXPECT_EQ(find("/t/EPSG:3857:12/007/-1843.png"), 0);
  EXPECT_EQ(captured(Placeholder::matrix_set), "EPSG:3857:");
  EXPECT_EQ(captured(Placeholder::z), "12");
  EXPECT_EQ(captured(Placeholder::y), "-1843");
}

TEST_F(RoutesTest, SeveralPlaceholdersShareASegment) {
  add("/a/{layers}-{z}-{x}-{y}{scale}.{format}");
  add("/b/{name}{scale}.png");
  add("/c/{y}{extension}");
  EXPECT_EQ(find("/a/roads-2024-3-1-2@2x.png"), 0);
  EXPECT_EQ(captured(Placeholder::layers), "roads-2024");
  EXPECT_EQ(captured(Placeholder::z), "3");
  EXPECT_EQ(captured(Placeholder::scale), "@2x");
  EXPECT_EQ(find("/b/sprite@3x.png"), 1);
  EXPECT_EQ(captured(Placeholder::scale), "@3x");
  EXPECT_EQ(find("/c/12"), 2);
  EXPECT_EQ(find("/c/12.pbf"), 2);
  EXPECT_EQ(captured(Placeholder::y), "12");
}

TEST_F(RoutesTest, AFailedRouteLeavesNoCaptures) {
  add("/{key}/{z}.png");
  add("/{name}/{file}");
  EXPECT_EQ(find("/styles/3.json"), 1);
  EXPECT_EQ(captured(Placeholder::key), "");
}

TEST_F(RoutesTest, ARestMayBeEmptyOrInTheMiddle) {
  add("/cache/**/{z}/{x}/{y}.png");
  add("/cache/**");
  EXPECT_EQ(find("/cache/3/1/2.png"), 0);
  EXPECT_EQ(find("/cache/a/9/4/1/2.png"), 0);
  EXPECT_EQ(captured(Placeholder::z), "4");
  EXPECT_EQ(find("/cache"), 1);
  EXPECT_EQ(find("/caches"), kNone);
}

TEST_F(RoutesTest, MatchesNamedParametersInAnyOrderAndCase) {
  add("/vt?mode=tile&tile={x}+{y}+{z}&hd={scale}");
  EXPECT_EQ(find("/vt", {{"TILE", "1 2 3"}, {"v", "7"}, {"Mode", "TILE"}}), 0);
  EXPECT_EQ(captured(Placeholder::z), "3");
  EXPECT_EQ(find("/vt", {{"tile", "junk"}, {"tile", "1 2 3"}, {"mode", "tile"}}), 0);
  EXPECT_EQ(find("/vt", {{"tile", "1 2 3"}}), kNone);
  EXPECT_EQ(find("/vt", {{"tile", "1 2 3"}, {"mode", "map"}}), kNone);
  EXPECT_EQ(find("/vt", {{"tile", "1 2 3"}, {"mode", "tile"}, {"hd", "4"}}), kNone);
}

TEST_F(RoutesTest, MatchesHosts) {
  for (const char* wanted : {"maps.example:8443", "maps.example", "*.tiles.example", "[::1]"}) {
    add(Channel{"channel", "/", Protocol::path_template, wanted});
  }
  for (const auto& [given, expected] : {std::pair{"maps.example:8443", 0},
                                        {"MAPS.example.:80", 1},
                                        {"a.Tiles.example", 2},
                                        {"[::1]:8080", 3},
                                        {"tiles.example", kNone},
                                        {"atiles.example", kNone},
                                        {"", kNone}}) {
    host = given;
    EXPECT_EQ(find("/"), expected) << given;
  }
}

TEST_F(RoutesTest, MatchesMethodsAndTakesHeadForGet) {
  add(Channel{"reads", "/items", Protocol::path_template, "", {"get"}});
  add(Channel{"writes", "/items", Protocol::path_template, "", {"POST", "PUT"}});
  for (const auto& [given, expected] :
       {std::pair{"GET", 0}, {"HEAD", 0}, {"PUT", 1}, {"DELETE", kNone}}) {
    method = given;
    EXPECT_EQ(find("/items"), expected) << given;
  }
}

TEST_F(RoutesTest, FindsEachOfAThousandChannels) {
  for (int i = 0; i < 1000; ++i) add(fmt::format("/v1/{{key}}/set{}/{{z}}/{{x}}/{{y}}", i));
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(find(fmt::format("/v1/k/set{}/1/2/3", i)), i);
}

// Plain backtracking would take some 10^19 steps.
TEST_F(RoutesTest, AHostileSegmentEnds) {
  add("/{a}-{b}-{c}-{d}-{e}-{f}-{z}.png");
  EXPECT_EQ(find("/" + std::string(4000, '-')), kNone);
}

TEST(RouteProblems, SayWhatIsWrong) {
  for (const auto& [url_path, problem] : {std::pair{"", "empty"},
                                          {"https://maps.example/{z}", "whole URL"},
                                          {"/t/{z", "no partner"},
                                          {"/t/z}", "no partner"},
                                          {"/t/{{z}}", "no partner"},
                                          {"/t/{}", "no name"},
                                          {"/t/{z}/{z}", "{z} stands twice"},
                                          {"/t/{z:oct}", "{z:oct} has a format"},
                                          {"/t/{x}{y}", "nothing parts {y}"},
                                          {"/t/{z}/{quadkey}", "already says"},
                                          {"/t/*", "no wildcard"},
                                          {"/**/t/**", "stands twice"},
                                          {"/t?{z}", "fixed name"},
                                          {"/t?a={x}&A={y}", "`A` stands twice"}}) {
    const std::string found = Routes().add(Channel{"channel", url_path}, 0).value_or("");
    EXPECT_NE(found.find(problem), found.npos) << url_path << ": " << found;
  }
}

}  // namespace
}  // namespace tilegate::detail
