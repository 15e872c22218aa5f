#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

constexpr Field kOrigin = {"Origin", "https://app.example"};

class CorsTest : public FilterTest {
 protected:
  Reply preflight(std::string_view target, std::string_view headers = "x-api-key") const {
    const std::vector<Field> sent = {kOrigin,
                                     {"Access-Control-Request-Method", "GET"},
                                     {"Access-Control-Request-Headers", headers}};
    return send({"OPTIONS", target, sent, {}, peer});
  }
};

TEST_F(CorsTest, AWebMapOnAnotherOriginCanReadIts429AndThePreflightWasFree) {
  load(kMapPolicy + "cors: [https://app.example]");
  const Reply asked = preflight("/tiles/0/0/0.png");
  EXPECT_EQ(asked.status, 204);
  EXPECT_EQ(asked.header("Access-Control-Allow-Origin"), kOrigin.value);
  EXPECT_EQ(asked.header("Access-Control-Allow-Methods"), "GET");
  EXPECT_EQ(asked.header("Access-Control-Allow-Headers"), "x-api-key");

  const std::vector<Field> headers = {kOrigin, {"x-api-key", "tiny-secret"}};
  const Reply served = get("/tiles/0/0/0.png", headers);
  EXPECT_EQ(served.header("X-Quota-Used"), "64");
  const Reply refused = get("/tiles/0/0/0.png", headers);
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(refused.header("Access-Control-Allow-Origin"), kOrigin.value);
  EXPECT_EQ(refused.header("Vary"), "Origin");
  const std::string exposed = refused.header("Access-Control-Expose-Headers").value_or("");
  EXPECT_NE(exposed.find("Retry-After"), exposed.npos);
  EXPECT_EQ(served.header("Access-Control-Expose-Headers"), exposed);
}

TEST_F(CorsTest, AnotherOriginIsGrantedNothing) {
  load(kMapPolicy + "cors: [https://other.example]");
  for (const Reply& reply : {preflight("/tiles/0/0/0.png"), get("/tiles/0/0/0.png", {kOrigin})}) {
    EXPECT_TRUE(reply.answered);
    EXPECT_EQ(reply.header("Access-Control-Allow-Origin"), std::nullopt);
    EXPECT_EQ(reply.header("Access-Control-Allow-Methods"), std::nullopt);
  }
}

TEST_F(CorsTest, APageCanLearnWhyARequestIsWrong) {
  load(kMapPolicy + "cors: ['*']");
  for (const char* target : {"/nowhere", "/tiles/31/0/0.png?%", "/healthz?mode=map"}) {
    EXPECT_EQ(preflight(target).status, 204) << target;
    EXPECT_EQ(get(target, {kOrigin}).header("Access-Control-Allow-Origin"), "*") << target;
  }
}

TEST_F(CorsTest, APreflightIsRoutedByTheMethodThatItAsksAbout) {
  load(kMapPolicy + "      - {name: reads, url_path: /items, methods: [GET]}");
  EXPECT_EQ(preflight("/items").channel, "reads");
}

TEST_F(CorsTest, WithoutCorsAPreflightIsAnsweredAndGrantedNothing) {
  load(kOpenMapPolicy);
  for (const char* target : {"/tiles/0/0/0.png", "/ows?REQUEST=GetMap", "/healthz", "/nowhere"}) {
    const Reply asked = preflight(target);
    EXPECT_TRUE(asked.answered && asked.is_preflight) << target;
    EXPECT_EQ(asked.status, 204);
    EXPECT_EQ(asked.body, "");
    EXPECT_EQ(asked.header("Access-Control-Allow-Origin"), std::nullopt);
  }
}

TEST_F(CorsTest, AHostMayAskForThePreflightsThatThePolicyDoesNotAnswer) {
  options.forward_preflights = true;
  load(kMapPolicy + "    cors: ['*']");
  const Reply asked = preflight("/tiles/0/0/0.png");
  EXPECT_TRUE(!asked.answered && asked.is_preflight);
  EXPECT_TRUE(asked.headers.empty());
  EXPECT_EQ(preflight("/ortho/0/0/0.jpg").status, 204);
}

TEST_F(CorsTest, OtherOptionsRequestsAreCharged) {
  load(kOpenMapPolicy);
  const Reply reply = send({"OPTIONS", "/tiles/0/0/0.png"});
  EXPECT_EQ(reply.cost, 64);
  EXPECT_FALSE(reply.is_preflight);
}

TEST_F(CorsTest, NeverEchoesALineBreak) {
  load(kMapPolicy + "cors: ['*']");
  EXPECT_EQ(preflight("/ows", "a\r\nSet-Cookie: b").header("Access-Control-Allow-Headers"),
            std::nullopt);
}

TEST_F(CorsTest, AnOriginThatOneDomainAdmitsMayReadThePrices) {
  load(kMapPolicy + "    cors: [https://app.example]");
  for (const Reply& reply :
       {preflight("/.well-known/tilegate"), get("/.well-known/tilegate", {kOrigin}),
        get("/.well-known/tilegate?key=wrong", {kOrigin})}) {
    EXPECT_EQ(reply.header("Access-Control-Allow-Origin"), kOrigin.value) << reply.status;
  }
}

}  // namespace
}  // namespace tilegate::http
