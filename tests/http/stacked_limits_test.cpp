// Limits on top of a caller's own, and rules that look at the client.

#include <gmock/gmock.h>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

using testing::HasSubstr;

const std::string kSite = kFlatPolicy + R"(
headers: [x-ratelimit, x-quota, ietf]
security:
  - name: acme
    quota_tier: Gold
    keys:
      - name: website
        sha256: KEY(site)
        rate_limiting: {limit: 5, limit_unit: day}
        per_visitor: {rate: 1/minute, burst: 3}
      - {name: app, sha256: KEY(app), quota_tier: Gold}
  - {name: open, keys: [{name: website, sha256: KEY(open), per_visitor: {rate: 1, burst: 7}}]}
)";

class StackedLimitsTest : public FilterTest {
 protected:
  Reply tile(const char* address, const std::string& key = "",
             const std::vector<Field>& headers = {}) {
    peer = Address::parse(address);
    return get("/tiles/3/1/2.png?key=" + key, headers);
  }
  int served(int tries, const char* address, const std::string& key = "") {
    int count = 0;
    for (int i = 0; i < tries; ++i) count += tile(address, key).answered ? 0 : 1;
    return count;
  }
};

TEST_F(StackedLimitsTest, OneVisitorCannotSpendTheKeysDayNorOneKeyTheConsumersMonth) {
  load(kSite);
  EXPECT_EQ(served(50, "192.0.2.1", "site"), 3);
  const Reply visitor = tile("192.0.2.1", "site");
  EXPECT_EQ(visitor.json()["scope"], "visitor");
  EXPECT_EQ(visitor.header("Retry-After"), "60");
  EXPECT_EQ(visitor.header("X-RateLimit-Limit"), "3");

  EXPECT_EQ(served(50, "192.0.2.2", "site"), 2);
  const Reply key = tile("192.0.2.3", "site");
  EXPECT_EQ(key.json()["scope"], "key");
  EXPECT_EQ(key.json()["error"], "quota_exhausted");
  EXPECT_EQ(key.json()["limit"], 5);

  // The key's tier has counters of its own, though the consumer has the same tier.
  EXPECT_EQ(
      tile("192.0.2.1", "app").header("RateLimit"),
      R"("burst";r=994;t=1, "month";r=94;t=561600, "key-burst";r=999;t=1, "key-month";r=99;t=561600)");
}

TEST_F(StackedLimitsTest, AVisitorOfTwoSitesHasAnAllowanceAtEachAndIsToldIt) {
  load(kSite);
  EXPECT_EQ(served(50, "192.0.2.1", "site"), 3);
  const Reply other = tile("192.0.2.1", "open");
  EXPECT_EQ(other.header("X-RateLimit-Remaining"), "6");
  EXPECT_EQ(other.header("Cache-Control"), "private");
  const nlohmann::json limits =
      get("/.well-known/tilegate?key=site").json()["domains"]["basemap"]["limits"];
  EXPECT_EQ(limits["visitor"]["bucket"]["remaining"], 0);
  EXPECT_EQ(limits["key"]["quotas"][0]["used"], 3);
}

TEST_F(StackedLimitsTest, AnonymousCallersShareTheirNetworksLimitAndThatOfAll) {
  load(kFlatPolicy + R"(anonymous:
  {rate: 1/hour, burst: 3, per_network: {rate: 1/hour, burst: 5}, together: {rate: 1/hour, burst: 12}})");
  EXPECT_EQ(served(9, "192.0.2.1"), 3);
  EXPECT_EQ(tile("192.0.2.1").json()["scope"], "consumer");
  EXPECT_EQ(served(9, "192.0.2.254"), 2);
  EXPECT_EQ(tile("192.0.2.7").json()["scope"], "network");
  EXPECT_EQ(served(9, "2001:db8:1:1::1"), 3);
  EXPECT_EQ(served(9, "2001:db8:1:2::1"), 2);
  EXPECT_EQ(served(9, "192.0.3.1"), 2);
  const Reply refused = tile("198.51.100.1");
  EXPECT_EQ(refused.json()["scope"], "together");
  EXPECT_EQ(refused.header("X-RateLimit-Remaining"), "3");
}

TEST_F(StackedLimitsTest, AnonymousCallersMayHaveOnlyTheSharedLimit) {
  load(kFlatPolicy + "anonymous: {together: {limit: 4, limit_unit: day}}");
  EXPECT_EQ(served(3, "192.0.2.1") + served(3, "198.51.100.1"), 4);
}

TEST_F(StackedLimitsTest, RulesChooseByOriginAndUserAgent) {
  load(kFlatPolicy + R"(anonymous:
  rate_limiting:
    - {user_agents: ["*bot*", "curl/*", "a*a"], disallowed: true}
    - {origins: [city.example], rate: 1, burst: 50}
    - {rate: 1, burst: 5})");
  const auto with = [&](const char* agent) {
    return tile("192.0.2.1", "", {{"User-Agent", agent}}).status;
  };
  for (const char* const agent : {"GoogleBot/2.1", "bot", "curl/8", "aa"})
    EXPECT_EQ(with(agent), 403) << agent;
  for (const char* const agent : {"", "libcurl/8", "a", "QGIS"})
    EXPECT_EQ(with(agent), 200) << agent;
  EXPECT_EQ(
      tile("192.0.2.1", "", {{"Referer", "https://city.example/"}}).header("X-RateLimit-Remaining"),
      "49");
  EXPECT_EQ(tile("192.0.2.1").header("X-RateLimit-Remaining"), "0");
}

TEST_F(StackedLimitsTest, AStoreThatTakesTwoClaimsNeverGetsMore) {
  store = std::make_shared<DistantStore>();
  load(kSite);
  const absl::Status refused = filter->gate().policy()->check_claims(store->max_claims());
  EXPECT_THAT(
      std::string(refused.message()),
      HasSubstr("the key 'website' is charged to 3 sets of limits at once, but the store takes 2"));
  EXPECT_EQ(tile("192.0.2.1", "site").status, 503);
  EXPECT_EQ(tile("192.0.2.1", "app").status, 200);
}

}  // namespace
}  // namespace tilegate::http
