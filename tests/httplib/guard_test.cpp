#include <gtest/gtest.h>

#include <stdexcept>

#include "support/temp_dir.hpp"
#include "tilegate/httplib.hpp"

namespace {

using tilegate::httplib::guard;

constexpr const char* kGuardPolicy = R"(
security: [{name: acme, rate_limiting: {limit: 500, limit_unit: year}}]
anonymous: {limit: 1000, limit_unit: year}
cors: ["*"]
domains:
  - name: map
    cost: {cache_hit: 1, zoom_weights: area}
    channels: [{name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}, {name: q, url_path: "/q?z={z}&x={x}&y={y}"}]
)";

class HttplibGuard : public testing::Test {
 protected:
  HttplibGuard() {
    request.method = "GET";
    request.target = "/tiles/3/1/2.png";
    request.remote_addr = "fe80::1%eth0";
  }

  static void draw(const httplib::Request&, httplib::Response& drawn) { drawn.body = "map"; }

  std::string used() const { return response.get_header_value("X-Quota-Used"); }

  tilegate::test::TempDir folder;
  tilegate::http::Filter filter =
      tilegate::http::Filter::open(folder.write("policy.yaml", kGuardPolicy)).value();
  httplib::Request request;
  httplib::Response response;
};

TEST_F(HttplibGuard, ChargesWhatTheHandlerServes) {
  guard(filter, draw)(request, response);
  EXPECT_EQ(response.body, "map");
  EXPECT_EQ(used(), "64");
}

TEST_F(HttplibGuard, EvenAForwardedPreflightNeverReachesTheHandler) {
  tilegate::http::FilterOptions options;
  options.forward_preflights = true;
  filter =
      tilegate::http::Filter::open(folder.write("policy.yaml", kGuardPolicy), "memory:", options)
          .value();
  request.method = "OPTIONS";
  request.set_header("Origin", "https://maps.example");
  request.set_header("Access-Control-Request-Method", "GET");
  guard(filter, draw)(request, response);
  EXPECT_EQ(response.status, 204);
  EXPECT_EQ(response.body, "");
}

TEST_F(HttplibGuard, RefundsAFailure) {
  guard(filter, [](const auto&, auto& failed) { failed.status = 502; })(request, response);
  EXPECT_EQ(response.status, 502);
  EXPECT_EQ(used(), "0");
}

TEST_F(HttplibGuard, RefundsAnExceptionAndPassesItOn) {
  const auto handler = guard(filter, [](const auto&, auto&) { throw std::range_error("broken"); });
  EXPECT_THROW(handler(request, response), std::range_error);
  EXPECT_EQ(used(), "0");
}

TEST_F(HttplibGuard, AHandlerMaySettleFirst) {
  guard(filter, [](const auto&, auto&, tilegate::http::Admission& admission) {
    tilegate::Result result;
    result.cache_hit = true;
    admission.settle(result);
  })(request, response);
  EXPECT_EQ(used(), "1");
}

TEST_F(HttplibGuard, AContentProviderKeepsTheSlotUntilItIsReleased) {
  const std::string pooled = "pool: one\npools: [{name: one, slots: 1, max_wait: 0s}]";
  filter = tilegate::http::Filter::open(folder.write("policy.yaml", kGuardPolicy + pooled)).value();
  {
    httplib::Response streamed;
    guard(filter, [](const auto&, httplib::Response& drawn) {
      drawn.set_content_provider(3, "image/png", [](auto, auto, auto&) { return true; });
    })(request, streamed);
    guard(filter, draw)(request, response);
    EXPECT_EQ(response.status, 429);
  }
  response = {};
  guard(filter, draw)(request, response);
  EXPECT_EQ(response.body, "map");
}

TEST_F(HttplibGuard, TheHostMayNameTheConsumer) {
  request.set_header("X-User", "acme");
  guard(filter, draw, [](const httplib::Request& message, tilegate::http::Request& resolved) {
    EXPECT_EQ(resolved.peer, tilegate::Address::parse("fe80::1"));
    resolved.consumer = message.headers.find("X-User")->second;
  })(request, response);
  EXPECT_EQ(response.get_header_value("X-Quota-Limit"), "500");
}

TEST_F(HttplibGuard, PricesTheParametersThatTheHandlerSees) {
  request.target = "/q?z=18&x=1&y=2";
  request.params = {{"z", "3"}, {"x", "1"}, {"y", "2"}};
  guard(filter, draw)(request, response);
  EXPECT_EQ(used(), "64");
}

TEST_F(HttplibGuard, ARefusalDrawsNothingAndDoublesNoDefaultHeader) {
  request.set_header("X-Api-Key", "wrong");
  request.set_header("Origin", "https://maps.example");
  response.headers = {{"access-control-allow-origin", "*"}, {"Content-Type", "image/png"}};
  guard(filter, [](const auto&, auto&) { ADD_FAILURE(); })(request, response);
  EXPECT_EQ(response.status, 401);
  EXPECT_EQ(response.get_header_value_count("Access-Control-Allow-Origin"), 1U);
  EXPECT_EQ(response.get_header_value("Content-Type"), "application/problem+json");
}

}  // namespace
