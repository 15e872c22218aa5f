#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

using IdentityTest = FilterTest;

TEST_F(IdentityTest, TheKeyMayBeInAHeaderAParameterOrThePath) {
  load(kMapPolicy);
  EXPECT_EQ(get("/tiles/18/1/2.png", {{"X-API-Key", " acme-secret "}}).consumer, "acme");
  EXPECT_EQ(get("/tiles/18/1/2.png?v=2&KEY=acme%2Dsecret").consumer, "acme");
  EXPECT_EQ(post("/ows", "REQUEST=GetCapabilities&key=acme-secret").consumer, "acme");
  const Reply last = get("/k/acme-secret/18/1/2.png");
  EXPECT_FALSE(last.answered);
  EXPECT_EQ(last.header("X-Quota-Used"), "4");
}

TEST_F(IdentityTest, TheHostBeatsTheHeaderWhichBeatsTheParameterWhichBeatsThePath) {
  load(kMapPolicy);
  const std::vector<Field> headers = {{"x-api-key", "tiny-secret"}};
  EXPECT_EQ(send({"GET", "/tiles/18/1/2.png", headers, {}, peer, "acme-login"}).consumer, "acme");
  EXPECT_EQ(get("/tiles/18/1/2.png?key=acme-secret", headers).consumer, "tiny");
  EXPECT_EQ(get("/k/acme-secret/18/1/2.png?key=tiny-secret").consumer, "tiny");
}

TEST_F(IdentityTest, ThePlacesAreSettable) {
  load(kMapPolicy + "identity: {header: x-token, parameter: token}");
  EXPECT_EQ(get("/tiles/18/1/2.png?token=acme-secret").consumer, "acme");
  EXPECT_EQ(get("/tiles/18/1/2.png", {{"X-Token", "acme-secret"}}).consumer, "acme");
  const Reply refused = get("/tiles/18/1/2.png?key=acme-secret");
  EXPECT_EQ(refused.json()["detail"],
            "An API key is required. Keys go in the `x-token` header or the `token` parameter.");
}

TEST_F(IdentityTest, AWrongKeyIsNotAnonymousButAnEmptyOneIs) {
  load(kOpenMapPolicy);
  EXPECT_EQ(get("/tiles/18/1/2.png?key=wrong").status, 401);
  EXPECT_EQ(get("/tiles/18/1/2.png?key=gone-secret").status, 401);
  EXPECT_EQ(get("/tiles/18/1/2.png?key=").header("X-RateLimit-Policy"), "Trial");
}

TEST_F(IdentityTest, TheHostMayPassATierOrASession) {
  load(kOpenMapPolicy);
  Request request{"GET", "/tiles/0/0/0.png", {}, {}, peer, "stranger"};
  EXPECT_EQ(send(request).status, 401);
  request.tier = "Gold";
  EXPECT_EQ(send(request).header("X-RateLimit-Policy"), "Gold");

  request.consumer = request.tier = {};
  for (const char* session : {"one", "two"}) {
    request.session = session;
    EXPECT_EQ(send(request).status, 200);
    EXPECT_EQ(send(request).status, 429);
  }
}

class AddressTest : public FilterTest {
 protected:
  void SetUp() override { load(kOpenMapPolicy + "trusted_proxies: [10.0.0.0/8, 'fd00::/8']"); }

  /// Whether a request through these proxies spends the bucket of `client`.
  bool counts_as(std::string_view client, std::string_view proxy, const std::vector<Field>& sent) {
    clock->advance(31 * kDay);
    peer = Address::parse(proxy);
    EXPECT_EQ(get("/tiles/0/0/0.png", sent).status, 200);
    peer = Address::parse(client);
    return get("/tiles/0/0/0.png").status == 429;
  }
};

TEST_F(AddressTest, IgnoresForwardedForFromAnUntrustedPeer) {
  EXPECT_TRUE(counts_as("192.0.2.1", "192.0.2.1", {{"X-Forwarded-For", "198.51.100.7"}}));
  EXPECT_FALSE(counts_as("198.51.100.7", "192.0.2.1", {{"X-Forwarded-For", "198.51.100.7"}}));
}

TEST_F(AddressTest, TakesTheLastEntryThatIsNotTrusted) {
  for (const auto& [list, client] :
       {std::pair{"203.0.113.5, 198.51.100.7", "198.51.100.7"},
        {"203.0.113.5,198.51.100.7 , 10.1.1.1,fd00::2", "198.51.100.7"},
        {"198.51.100.7:4711", "198.51.100.7"},
        {"198.51.100.7, ,", "198.51.100.7"},
        {"[2001:db8::1]:4711", "2001:db8::1"},
        {"2001:db8::1", "2001:db8::ffff"},
        {"::ffff:c000:20a", "192.0.2.10"},
        {"198.51.100.7, unknown, 10.1.1.1", "10.1.1.1"},
        {"198.51.100.7, [::1", "10.0.0.1"},
        {"10.3.3.3, 10.2.2.2", "10.3.3.3"},
        {"", "10.0.0.1"}}) {
    EXPECT_TRUE(counts_as(client, "10.0.0.1", {{"x-forwarded-for", list}})) << list;
  }
  EXPECT_FALSE(counts_as("192.0.2.10", "10.0.0.1", {{"x-forwarded-for", "2001:db8::192.0.2.10"}}));
}

TEST_F(AddressTest, ReadsSeveralHeadersAsOneList) {
  EXPECT_TRUE(counts_as("198.51.100.7", "::ffff:10.0.0.1",
                        {{"X-Forwarded-For", "203.0.113.5"},
                         {"X-Forwarded-For", "198.51.100.7"},
                         {"X-Forwarded-For", "10.9.9.9"}}));
}

using DomainTest = FilterTest;

TEST_F(DomainTest, OnlyATrustedProxyNamesItAndOnlyWhereThePolicySaysSo) {
  const std::string policy = kOpenMapPolicy + "trusted_proxies: [10.0.0.1]\n";
  const std::vector<Field> named = {{"X-Spatial-Domain", "imagery"}};
  load(policy + "domain_header: x-spatial-domain");
  EXPECT_EQ(get("/tiles/14/1/2.png", named).domain, "cadastre");

  peer = Address::parse("10.0.0.1");
  const Reply moved = get("/tiles/14/1/2.png", named);
  EXPECT_EQ(moved.domain, "imagery");
  EXPECT_EQ(moved.cost, 1);
  EXPECT_EQ(get("/tiles/14/1/2.png", {named[0], {"x-spatial-domain", "cadastre"}}).cost, 4);
  EXPECT_EQ(get("/tiles/14/1/2.png", {{"x-spatial-domain", "nowhere"}}).status, 404);

  load(policy);
  EXPECT_EQ(get("/tiles/14/1/2.png", named).domain, "cadastre");
}

TEST_F(DomainTest, ANamedDomainTakesUnmatchedRequestsOnlyIfItHasNoChannels) {
  load(kMapPolicy + "  - {name: search}");
  Request request{"GET", "/anything", {}, {}, peer, "acme"};
  EXPECT_EQ(send(request).status, 404);
  request.domain = "imagery";
  EXPECT_EQ(send(request).status, 404);
  request.domain = "search";
  EXPECT_EQ(send(request).header("X-Quota-Used"), "1");
}

TEST_F(DomainTest, WithoutDomainsEveryRequestCostsOneWhateverItsParameters) {
  load(R"(
security: [{name: acme, rate_limiting: {limit: 10, limit_unit: day}}]
channel_rest: [{name: orders, url_path: "/orders/{id}"}]
)");
  for (const char* target : {"/orders/7?mode=full&request=9", "/tiles/0/0/0.png?mode=map"}) {
    const Request request{"POST", target, {}, "<Order service='fast'/>", peer, "acme"};
    EXPECT_FALSE(filter->needs_body(request));
    const Reply reply = send(request);
    EXPECT_EQ(reply.header("X-Quota-Cost"), "1") << target;
    EXPECT_EQ(reply.domain, "default");
  }
}

}  // namespace
}  // namespace tilegate::http
