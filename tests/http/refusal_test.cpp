#include <pugixml.hpp>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

using nlohmann::json;
using RefusalTest = FilterTest;

TEST_F(RefusalTest, RateLimitedSaysHowLongToWait) {
  load(kMapPolicy);
  ASSERT_FALSE(get("/tiles/0/0/0.png?key=tiny-secret").answered);
  const Reply reply = get("/tiles/14/0/0.png?key=tiny-secret");
  EXPECT_EQ(reply.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(reply.header("Retry-After"), "3");
  EXPECT_EQ(reply.header("Cache-Control"), "no-store");
  EXPECT_EQ(reply.json(), json::parse(R"({
    "type": "about:blank", "title": "Too Many Requests", "status": 429, "error": "rate_limited",
    "cost": 4, "scope": "consumer", "retry_after": 3,
    "detail": "Requests come faster than the limit allows. This request costs 4. Retry in 3 s."})"));
}

TEST_F(RefusalTest, QuotaExhaustedNamesTheResetAndTheBulkPath) {
  load(kMapPolicy);
  for (int i = 0; i < 2; ++i) {
    ASSERT_FALSE(get("/tiles/0/0/0.png?key=tiny-secret").answered);
    clock->advance(kMinute);
  }
  const json body = get("/tiles/0/0/0.png?key=tiny-secret").json();
  EXPECT_EQ(body["error"], "quota_exhausted");
  EXPECT_EQ(body["cost"], 64);
  EXPECT_EQ(body["used"], 128);
  EXPECT_EQ(body["limit"], 150);
  EXPECT_EQ(body["resets_at"], "2027-01-01T00:00:00Z");
  EXPECT_EQ(body["bulk_url"], "https://example.org/bulk?a=1&b=2");
  EXPECT_EQ(body["guidance"],
            "A retry cannot succeed before the quota resets at 2027-01-01T00:00:00Z.");
}

TEST_F(RefusalTest, TooExpensiveNamesTheCeilingAndOffersNoWait) {
  load(kMapPolicy);
  const Reply reply = get("/tiles/0/0/0@2x.png?key=tiny-secret");
  EXPECT_EQ(reply.status, 422);
  EXPECT_EQ(reply.header("Retry-After"), std::nullopt);
  EXPECT_EQ(reply.json()["cost"], 256);
  EXPECT_EQ(reply.json()["ceiling"], 64);
  EXPECT_EQ(reply.json()["async_url"], "https://example.org/jobs");
}

TEST_F(RefusalTest, TheCostIsThePartThatDidNotFit) {
  load(kMapPolicy + "cost: {bucket_weights: {0: 40, 20: 70}}");
  ASSERT_FALSE(get("/tiles/18/0/0.png?key=tiny-secret").answered);
  EXPECT_EQ(get("/tiles/18/0/0.png?key=tiny-secret").json()["cost"], 40);
  EXPECT_EQ(get("/tiles/20/0/0.png?key=tiny-secret").json()["cost"], 70);
}

TEST_F(RefusalTest, AChannelsRefusalLeavesTheConsumersBalanceInTheHeaders) {
  load(kMapPolicy +
       "      - {name: shared, url_path: /s, rate_limiting: {limit: 1, limit_unit: day}}");
  ASSERT_FALSE(get("/s?key=tiny-secret").answered);
  const Reply reply = get("/s?key=acme-secret");
  EXPECT_EQ(reply.json()["scope"], "channel");
  EXPECT_EQ(reply.json()["resets_at"], "2026-12-26T00:00:00Z");
  EXPECT_EQ(reply.header("X-Quota-Remaining"), "100000");
}

TEST_F(RefusalTest, AFailedStoreRefusesWritesOnly) {
  const auto distant = std::make_shared<DistantStore>();
  distant->down = true;
  store = distant;
  load(kMapPolicy + "      - {name: upload, url_path: /upload, kind: write}");
  EXPECT_FALSE(get("/tiles/0/0/0.png?key=acme-secret").answered);
  const Reply reply = post("/upload?key=acme-secret", "");
  EXPECT_EQ(reply.status, 503);
  EXPECT_EQ(reply.json()["error"], "store_unavailable");
  EXPECT_EQ(reply.json()["retry_after"].dump(), reply.header("Retry-After"));
}

TEST_F(RefusalTest, ComeInOrderAndObserversSeeEach) {
  struct Recorder : Observer {
    void on_decision(const Decision& decision) noexcept override {
      seen.push_back(to_string(decision.outcome()));
    }
    std::vector<std::string_view> seen;
  };
  const auto recorder = std::make_shared<Recorder>();
  options.gate.observers = {recorder};
  load(kMapPolicy + "anonymous: {rate_limiting: [{cidr_list: [10.0.0.0/8], rate: 1, burst: 1}]}");

  const std::vector<std::string_view> order = {"no_route", "unauthenticated", "bad_request",
                                               "disallowed", "too_expensive"};
  std::vector<std::string> told;
  for (const char* target : {"/none?key=wrong&%", "/tiles/31/0/0.png?key=wrong",
                             "/tiles/31/0/0.png", "/tiles/0/0/0.png"}) {
    told.push_back(get(target).json()["error"]);
  }
  peer = Address::parse("10.0.0.1");
  told.push_back(get("/tiles/0/0/0.png").json()["error"]);
  EXPECT_EQ(recorder->seen, order);
  EXPECT_EQ(told, std::vector<std::string>(order.begin(), order.end()));
}

TEST_F(RefusalTest, NoneShowsAnApiKey) {
  load(kOpenMapPolicy);
  for (const char* target :
       {"/none?key=acme-secret", "/k/acme-secret/31/0/0.png", "/k/wrong-secret/1/0/0.png",
        "/tiles/1/0/0.png?key%3Dacme-secret", "/tiles/1/0/0.png?key%3:acme-secret",
        "/ows?REQUEST=GetMap&WIDTH=1?key=acme-secret", "/ows?key=gone-secret"}) {
    const Reply reply = get(target);
    EXPECT_GE(reply.status, 400) << target;
    EXPECT_EQ(reply.body.find("secret"), std::string::npos) << reply.body;
  }
}

class ReportTest : public FilterTest {
 protected:
  /// The report's root element.
  pugi::xml_node parse(const Reply& reply) {
    EXPECT_TRUE(document_.load_string(reply.body.c_str())) << reply.body;
    return document_.document_element();
  }

 private:
  pugi::xml_document document_;
};

TEST_F(ReportTest, EachServiceAndVersionHasItsForm) {
  struct Form {
    std::string query, root, version, xml_namespace;
  };
  const std::string ogc = "http://www.opengis.net/ogc";
  const std::string ows = "http://www.opengis.net/ows";
  const std::string legacy = "ServiceExceptionReport";
  const std::string common = "ows:ExceptionReport";
  load(kMapPolicy);
  for (const Form& form :
       std::vector<Form>{{"WMTVER=1.0.0&REQUEST=map", "WMTException", "1.0.0", ""},
                         {"REQUEST=GetMap&VERSION=1.1.1", legacy, "1.1.1", ""},
                         {"service=wms&version=1.3.0", legacy, "1.3.0", ogc},
                         {"", legacy, "1.3.0", ogc},
                         {"SERVICE=WMTS", common, "1.0.0", ows + "/1.1"},
                         {"SERVICE=WFS&VERSION=1.0.0", legacy, "1.2.0", ogc},
                         {"SERVICE=WFS&VERSION=1.1.0", common, "1.1.0", ows},
                         {"SERVICE=WFS&VERSION=<x>", common, "2.0.0", ows + "/1.1"},
                         {"SERVICE=WCS&VERSION=1.0.0", legacy, "1.2.0", ogc},
                         {"SERVICE=WCS&VERSION=1.1.1", common, "1.1.0", ows + "/1.1"},
                         {"SERVICE=WCS&VERSION=2.0.1", common, "2.0.0", ows + "/2.0"}}) {
    SCOPED_TRACE(form.query);
    const Reply reply = get("/ows?" + form.query);
    const pugi::xml_node root = parse(reply);
    EXPECT_EQ(reply.status, 401);
    EXPECT_EQ(reply.header("Content-Type"), "text/xml");
    EXPECT_EQ(root.name(), form.root);
    EXPECT_EQ(root.attribute("version").value(), form.version);
    EXPECT_EQ(root.attribute(form.root == common ? "xmlns:ows" : "xmlns").value(),
              form.xml_namespace);
    EXPECT_NE(reply.body.find("An API key is required."), std::string::npos);
  }
}

TEST_F(ReportTest, NamesTheParameterAtFault) {
  load(kOpenMapPolicy);
  const Reply reply = get("/ows?SERVICE=WFS&REQUEST=GetFeature&TYPENAMES=a&COUNT=1&COUNT=2");
  const pugi::xml_node exception = parse(reply).child("ows:Exception");
  EXPECT_STREQ(exception.attribute("exceptionCode").value(), "InvalidParameterValue");
  EXPECT_STREQ(exception.attribute("locator").value(), "COUNT");
}

TEST_F(ReportTest, CarriesTheHeadersAndAllThatTheJsonWouldSay) {
  load(kMapPolicy + "anonymous: {rate_limiting: {limit: 1, limit_unit: month}}");
  ASSERT_FALSE(post("/ows", "<GetCapabilities service='WMS'/>").answered);
  const Reply reply = post("/ows", "<GetCapabilities service='WMS'/>");
  const pugi::xml_node exception = parse(reply).child("ServiceException");
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(reply.header("X-Quota-Remaining"), "0");
  EXPECT_STREQ(exception.attribute("code").value(), "quota_exhausted");
  EXPECT_STREQ(exception.child_value(),
               "Too little is left of this period's quota. This request costs 1, with 1 of 1 used. "
               "A retry cannot succeed before the quota resets at 2027-01-01T00:00:00Z. "
               "For bulk downloads, see https://example.org/bulk?a=1&b=2");
}

TEST_F(ReportTest, AnyBytesStayText) {
  options.load.amend = [](PolicyDefinition& policy) {
    policy.defaults.cost.emplace().max_cost = 1;
    policy.domains[0].settings.async_url = "\"</a>]]>\x01\xFF\xEF\xBF\xBF.";
  };
  load(kOpenMapPolicy);
  EXPECT_EQ(get("/tiles/0/0/0.png").json()["async_url"], "\"</a>]]>\x01\uFFFD\uFFFF.");
  const std::string text = parse(get("/ows?REQUEST=Dance")).child_value("ServiceException");
  EXPECT_EQ(text.substr(text.find('"')), "\"</a>]]> \uFFFD\uFFFD.");
}

}  // namespace
}  // namespace tilegate::http
