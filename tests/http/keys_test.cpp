// What restricts a key: its expiry, origins, addresses and domains.

#include <gmock/gmock.h>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

using testing::HasSubstr;
using testing::Not;

class KeysTest : public FilterTest {
 protected:
  static std::string with_key(const std::string& fields) {
    return kFlatPolicy + "security: [{name: acme, quota_tier: Gold, api_key_sha256: KEY(plain), " +
           "keys: [{name: website, sha256: KEY(secret), " + fields + "}]}]\n";
  }
  Reply tile(const std::vector<Field>& headers = {}) const {
    return get("/tiles/3/1/2.png?key=secret", headers);
  }
};

TEST_F(KeysTest, AllKeysSpendOneAllowance) {
  load(with_key("description: For the shop"));
  EXPECT_EQ(get("/tiles/3/1/2.png?key=plain").header("X-Quota-Used"), "1");
  EXPECT_EQ(tile().header("X-Quota-Used"), "2");
  EXPECT_EQ(filter->admit({"GET", "/tiles/3/1/2.png?key=secret"}).decision().key(), "website");
  EXPECT_EQ(filter->admit({"GET", "/tiles/3/1/2.png?key=plain"}).decision().key(), "");
}

TEST_F(KeysTest, OriginsAreMatchedBySchemeHostAndPort) {
  struct Case {
    const char* pattern;
    std::vector<const char*> admitted;
    std::vector<const char*> refused;
  };
  const std::vector<Case> cases = {
      {"https://www.acme.example",
       {"https://www.acme.example", "https://WWW.Acme.example:443", "https://www.acme.example./a",
        "https://www.acme.example?x"},
       {"http://www.acme.example", "https://www.acme.example:8443", "https://acme.example",
        "https://www.acme.example.evil.example", "https://evil.example/https://www.acme.example",
        "https://www.acme.example@evil.example", "https://evil.example\\@www.acme.example",
        "https://evil.example#www.acme.example", "www.acme.example", "null", "https://", ""}},
      {"*.acme.example",
       {"http://a.acme.example", "https://a.b.acme.example", "http://a.acme.example:80"},
       {"https://acme.example", "https://.acme.example", "https://evilacme.example",
        "http://a.acme.example:443", "ftp://a.acme.example", "https://evil.example/.acme.example"}},
      {"localhost:*",
       {"http://localhost:5173", "https://localhost"},
       {"http://localhost.evil.example"}},
      {"localhost:8080",
       {"https://localhost:8080"},
       {"http://localhost", "http://localhost:80800"}},
      {"http://[::1]:3000/", {"http://[::1]:3000/map"}, {"http://[::1]", "http://[::1"}},
      {"capacitor://localhost", {"capacitor://localhost"}, {"http://localhost"}},
      {"none", {""}, {"null", "http://none"}}};
  for (const Case& each : cases) {
    load(with_key(std::string("origins: ['") + each.pattern + "']"));
    for (const char* const name : {"Origin", "Referer"}) {
      for (const char* const url : each.admitted) EXPECT_EQ(tile({{name, url}}).status, 200) << url;
      for (const char* const url : each.refused) EXPECT_EQ(tile({{name, url}}).status, 403) << url;
    }
  }
}

TEST_F(KeysTest, OriginBeatsRefererAndTheRefusalNamesItWithoutItsPath) {
  load(with_key("origins: [acme.example]"));
  EXPECT_EQ(tile({{"Referer", "https://acme.example/"}, {"Origin", "null"}}).json()["origin"],
            "null");
  const Reply refused = tile({{"Referer", "https://Evil.example:8443/page?key=secret"}});
  EXPECT_EQ(refused.json()["scope"], "key");
  EXPECT_EQ(refused.json()["detail"],
            "The API key may not be used from this origin. The request came from "
            "https://evil.example:8443.");
  EXPECT_THAT(refused.body, Not(HasSubstr("secret")));
  EXPECT_THAT(tile().body, HasSubstr("neither an `Origin` nor a `Referer`"));
  EXPECT_EQ(get("/tiles/3/1/2.png?key=plain").header("X-Quota-Used"), "1");
}

TEST_F(KeysTest, AddressesAndDomainsRestrictAKey) {
  load(with_key("cidr_list: [192.0.2.0/24], domains: [basemap]"));
  EXPECT_EQ(tile().status, 200);
  EXPECT_EQ(get("/ortho/3/1/2.png?key=secret").status, 403);
  const nlohmann::json prices = get("/.well-known/tilegate?key=secret").json();
  EXPECT_EQ(prices["domains"]["basemap"]["access"], "allowed");
  EXPECT_EQ(prices["domains"]["imagery"]["access"], "disallowed");
  for (const std::optional<Address>& other :
       {Address::parse("192.0.3.1"), std::optional<Address>()}) {
    peer = other;
    EXPECT_EQ(tile().status, 403);
  }
}

TEST_F(KeysTest, AKeyStopsAtItsExpiryHoweverThatIsWritten) {
  for (const char* const time :
       {"2026-12-26", "2026/12/26", "2026-12-26 00:00", "2026-12-25T23:00:00Z",
        "2026-12-25t18:00-05:00", "2026-12-25 23:00:00.000 +00:00"}) {
    clock->set(kChristmasNoon + 11 * kHour - 1);
    load(with_key(std::string("expires: '") + time + "'") + "timezone: Europe/Berlin");
    EXPECT_EQ(tile().status, 200) << time;
    clock->advance(1);
    EXPECT_EQ(tile().status, 401) << time;
  }
  EXPECT_EQ(tile().json()["detail"], "The API key has expired.");
  EXPECT_EQ(get("/.well-known/tilegate?key=secret").status, 401);
  EXPECT_EQ(get("/tiles/3/1/2.png?key=plain").status, 200);
}

TEST_F(KeysTest, AConsumerExpiresWithAllItsKeysAndUnderItsName) {
  load(kFlatPolicy + R"(security:
  - {name: acme, quota_tier: Gold, expires: 2026-12-25, api_key_sha256: KEY(secret)}
  - {name: old, quota_tier: Gold, expires: never})");
  EXPECT_THAT(tile().body, HasSubstr("has expired"));
  EXPECT_EQ(send({"GET", "/tiles/3/1/2.png", {}, {}, peer, "acme"}).status, 401);
  EXPECT_EQ(send({"GET", "/tiles/3/1/2.png", {}, {}, peer, "old"}).status, 200);
}

TEST_F(KeysTest, AKeyThatIsNotActiveIsRefusedAlone) {
  load(with_key("is_active: false"));
  EXPECT_EQ(tile().json()["detail"], "The API key is not active.");
  EXPECT_EQ(get("/tiles/3/1/2.png?key=plain").status, 200);
}

TEST_F(KeysTest, WhatIsMalformedIsAnErrorWithItsLine) {
  for (const char* const field : {"origins: ['https://acme.example/maps']",
                                  "origins: ['*']",
                                  "origins: ['a*.example']",
                                  "origins: ['*.*.example']",
                                  "origins: ['münchen.example']",
                                  "origins: ['a.example:0']",
                                  "origins: ['a.example, b.example']",
                                  "origins: ['://a.example']",
                                  "origins: [~]",
                                  "origins: ['a.example:80:*']",
                                  "expires: 01/03/2027",
                                  "expires: 2027-02-30",
                                  "expires: 27-03-01",
                                  "expires: 1798200000",
                                  "domains: [nowhere]",
                                  "quota_tier: Tin",
                                  "per_visitor: {rate: 5}",
                                  "per_visitor: 5",
                                  "referers: [a.example]",
                                  "rate: 5"}) {
    EXPECT_THAT(errors_in(with_key(field)), HasSubstr(":7:")) << field;
  }
  EXPECT_THAT(errors_in(with_key("}, {name: website, sha256: KEY(other)")), HasSubstr("two keys"));
  EXPECT_THAT(errors_in(with_key("}, {name: other, sha256: KEY(plain)")),
              HasSubstr("already given"));
  for (const char* const field : {"}, {name: b, sha256: tg_hunter2", "key: tg_hunter2"}) {
    EXPECT_THAT(errors_in(with_key(field)),
                testing::AllOf(HasSubstr("tilegate key -"), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace tilegate::http
