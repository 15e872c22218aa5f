#include <fmt/format.h>

#include <cmath>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

class PricesTest : public FilterTest {
 protected:
  using Json = nlohmann::json;

  Json prices(const std::string& query = "") const {
    return get("/.well-known/tilegate?" + query).json();
  }

  /// As a web page would, from the published `cost` alone.
  static double layer_price(const Json& cost, const std::string& name, int zoom) {
    const Json& layer = cost["layers"].at(name);
    double sum = 0;
    if (layer.contains("members")) {
      for (const Json& member : layer["members"]) sum += layer_price(cost, member, zoom);
    } else {
      for (int z = 0; z <= kMaxZoom; ++z) {
        const auto weight = layer["zoom_weights"].find(std::to_string(z));
        if (weight != layer["zoom_weights"].end() && (z <= zoom || sum == 0)) sum = *weight;
      }
    }
    return sum * layer["factor"].get<double>();
  }
};

TEST_F(PricesTest, ShowTheCallersLimitsAndBalanceForNothing) {
  load(kMapPolicy);
  get("/tiles/14/0/0.png?key=tiny-secret");
  const Reply reply = get("/.well-known//tilegate/", {{"x-api-key", "tiny-secret"}});
  EXPECT_TRUE(reply.answered);
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.header("Content-Type"), "application/json");
  EXPECT_EQ(reply.header("Cache-Control"), "no-store");

  const Json published = reply.json();
  EXPECT_EQ(published, prices("key=tiny-secret"));
  EXPECT_EQ(published["policy_version"], filter->gate().policy()->version());
  EXPECT_EQ(published["consumer"], "tiny");
  EXPECT_EQ(published["tier"], "Trial");
  const Json& limits = published["domains"]["cadastre"]["limits"];
  EXPECT_EQ(limits["bucket"]["remaining"], 60);
  EXPECT_DOUBLE_EQ(limits["bucket"]["rate"].get<double>(), 100.0 / 60);
  EXPECT_EQ(limits["quotas"], Json::parse(R"([{
    "limit": 150, "limit_unit": "month", "scope": "domain", "on_exceed": "refuse",
    "used": 4, "remaining": 146, "resets_at": "2027-01-01T00:00:00Z"}])"));
  EXPECT_EQ(published["domains"]["imagery"]["limits"]["quotas"][0]["used"], 0);
  for (const char* hidden : {"acme", "Gold", "secret", "healthz"}) {
    EXPECT_EQ(reply.body.find(hidden), std::string::npos) << hidden;
  }
}

TEST_F(PricesTest, AreEnoughToComputeWhatATileIsCharged) {
  load(R"(
quota_tier:
  - {name: Partner, limit: 1e9, limit_unit: day, cost: {layers: {roads: {factor: 0.3}}}}
anonymous: {quota_tier: Partner}
cost: {zoom_weights: {5: 7.5, 12: 3}}
domains:
  - name: maps
    cost:
      layers:
        roads: {factor: 2}
        ortho: {zoom_weights: depth}
        base: {members: [roads, ortho, labels], factor: 1.5}
    channels:
      - {name: plain, url_path: "/{z}/{x}/{y}"}
      - {name: layered, url_path: "/{layers}/{z}/{x}/{y}{scale}"}
)");
  const Json domain = prices()["domains"]["maps"];
  for (int z = 0; z <= kMaxZoom; ++z) {
    const auto index = static_cast<std::size_t>(z);
    EXPECT_EQ(domain["tile_prices"]["quota"][index], get(fmt::format("/{}/0/0", z)).cost);
    for (const char* layer : {"roads", "ortho", "base"}) {
      EXPECT_EQ(std::ceil(4 * layer_price(domain["cost"], layer, z) - 1e-9),
                get(fmt::format("/{}/{}/0/0@2x", layer, z)).cost)
          << layer << " at " << z;
    }
  }
}

TEST_F(PricesTest, NameTheGridsAndTheChannelsThatUseThem) {
  load(kMapPolicy + R"(      - {name: swiss, url_path: "/ch/{z}/{x}/{y}", grid: lv95}
grids: {lv95: [4000, 0.5]})");
  EXPECT_EQ(prices()["grids"], Json::parse(R"({"lv95": [4000, 0.5]})"));
  EXPECT_EQ(prices()["domains"]["imagery"]["channels"],
            Json::parse(R"([{"url_path": "/ch/{z}/{x}/{y}", "grid": "lv95", "kind": null}])"));
}

TEST_F(PricesTest, NeedNoIdentityButRefuseAWrongOne) {
  load(kMapPolicy);
  const Json domain = prices()["domains"]["cadastre"];
  EXPECT_EQ(domain["access"], "unauthenticated");
  EXPECT_EQ(domain["limits"], nullptr);
  EXPECT_EQ(domain["cost"]["zoom_weights"]["14"], 4);
  EXPECT_EQ(prices("key=wrong")["status"], 401);
  EXPECT_EQ(prices("key=gone-secret")["status"], 401);
}

TEST_F(PricesTest, SayWhereTheCallerIsNotAdmitted) {
  load(kMapPolicy + "anonymous: {rate_limiting: [{domains: [imagery], rate: 1, burst: 9}]}");
  EXPECT_EQ(prices()["domains"]["cadastre"]["access"], "disallowed");
  EXPECT_EQ(prices()["domains"]["imagery"]["limits"]["bucket"]["burst"], 9);
}

TEST_F(PricesTest, CanBeAskedForOneDomain) {
  load(kMapPolicy);
  EXPECT_EQ(prices("domain=imagery")["domains"].size(), 1U);
  EXPECT_EQ(prices("domain=imagery")["domains"]["imagery"]["tile_prices"]["bucket"][0], 1);
  EXPECT_EQ(prices("domain=nowhere")["status"], 404);
  EXPECT_EQ(prices("domain=imagery&domain=cadastre")["parameter"], "domain");
}

TEST_F(PricesTest, InventNoBalanceWhenTheStoreIsDown) {
  const auto distant = std::make_shared<DistantStore>();
  distant->down = true;
  store = distant;
  load(kMapPolicy);
  const Json bucket = prices("key=acme-secret")["domains"]["imagery"]["limits"]["bucket"];
  EXPECT_EQ(bucket["burst"], 1000);
  EXPECT_EQ(bucket.at("remaining"), nullptr);
}

TEST_F(PricesTest, SayWhereNoFormulaApplies) {
  load("channel_rest: [{name: orders, url_path: /orders}]");
  EXPECT_EQ(prices()["domains"]["default"]["pricing"], "per_request");
  EXPECT_EQ(prices()["domains"]["default"]["tile_prices"]["quota"][0], 1);

  options.load.amend = [](PolicyDefinition& policy) {
    policy.defaults.cost_model = std::make_shared<StandardCostModel>();
  };
  load(kMapPolicy);
  EXPECT_EQ(prices()["domains"]["imagery"]["pricing"], "custom");
  EXPECT_EQ(prices()["domains"]["imagery"]["tile_prices"], nullptr);
}

TEST_F(PricesTest, HaveASettablePath) {
  load(kMapPolicy + "prices_path: /tariff");
  EXPECT_EQ(get("/tariff").json()["domains"].size(), 2U);
  EXPECT_EQ(post("/tariff", "").status, 404);
  EXPECT_EQ(prices()["status"], 404);
}

}  // namespace
}  // namespace tilegate::http
