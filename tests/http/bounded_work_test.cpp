// What a request can make the filter do, counted in bytes and calls and not in time.

#include <algorithm>
#include <atomic>

#include "http/allocations.hpp"
#include "http/fixture.hpp"
#include "support/hostile_requests.hpp"

namespace tilegate::http {
namespace {

using test::Repetition;

constexpr std::size_t kMebibyte = 1 << 20;

std::string expanded(std::string_view text) { return Repetition::expand(text, kMebibyte); }

std::size_t bytes_to_admit(const Filter& filter, const Request& request) {
  const std::size_t before = allocated_bytes();
  EXPECT_LT(filter.admit(request).status(), 500);
  return allocated_bytes() - before;
}

TEST(HostileRequests, AllocateInProportionToTheirSize) {
  const Filter filter = test::open_filter_of_every_protocol();
  const std::vector<test::HostileRequest> requests = test::hostile_requests(65'536, kMebibyte);
  ASSERT_GT(requests.size(), 90U);
  const std::vector<Field> wrong_key = {{"X-Api-Key", "wrong"}};
  std::size_t most = 0;
  for (const test::HostileRequest& hostile : requests) {
    Request request = hostile.request();
    const std::size_t size = hostile.target.size() + hostile.body.size();
    const std::size_t bytes = bytes_to_admit(filter, request);
    most = std::max(most, bytes);
    // All that is ever allocated, so no less than the peak.
    EXPECT_LE(bytes, kMebibyte + 24 * size) << hostile.name;
    request.headers = wrong_key;
    EXPECT_LE(bytes_to_admit(filter, request), 200'000 + 2 * size) << hostile.name;
  }
  EXPECT_GT(most, 4 * kMebibyte);  // The count sees an XML tree.
}

TEST(HostileRequests, PublishedPricesAreWorkedOutOnceForAPolicy) {
  const Filter filter = test::open_filter_of_every_protocol();
  const Request request = {"GET", "/.well-known/tilegate"};
  const std::size_t before = allocation_count();
  const Admission first = filter.admit(request);
  const std::size_t between = allocation_count();
  const Admission second = filter.admit(request);
  EXPECT_LT(100 * (allocation_count() - between), between - before);
  EXPECT_GT(second.body().size(), 100'000U);
  EXPECT_TRUE(second.body() == first.body());
}

class CountingResolver final : public CrsResolver {
 public:
  std::optional<CrsFacts> describe(std::string_view /*code*/) const noexcept override {
    ++described;
    return CrsFacts{};
  }
  std::optional<GeoBox> to_wgs84(std::string_view /*code*/,
                                 const Box& /*box*/) const noexcept override {
    ++transformed;
    return GeoBox{0, 0, 0.001, 0.001};
  }

  mutable std::atomic<int> described{0};
  mutable std::atomic<int> transformed{0};
};

class RefusalCounter final : public Observer {
 public:
  void on_decision(const Decision& /*decision*/) noexcept override { ++decisions; }
  void on_refusal(const Decision& /*decision*/, const Caller& /*caller*/,
                  const MapRequest* request) noexcept override {
    ++(request == nullptr ? unread : read);
  }

  int decisions = 0;
  int unread = 0;
  int read = 0;
};

class BoundedWork : public FilterTest {
 protected:
  BoundedWork() {
    options.crs_resolver = resolver;
    options.gate.observers = {counter};
  }

  Reply send_async(const Request& request) const {
    std::optional<Reply> reply;
    filter->admit(request, [&](const Admission& admission) { reply.emplace(admission); });
    return reply.value();
  }

  std::shared_ptr<CountingResolver> resolver = std::make_shared<CountingResolver>();
  std::shared_ptr<RefusalCounter> counter = std::make_shared<RefusalCounter>();
};

const std::string kPolicyWithForbiddenCallers = R"(
quota_tier: [{name: Gold, limit: 100000, limit_unit: month}]
security:
  - {name: acme, quota_tier: Gold, api_key_sha256: [KEY(acme)]}
  - {name: gone, quota_tier: Gold, is_active: false, api_key_sha256: [KEY(gone)]}
  - name: far
    api_key_sha256: [KEY(far)]
    rate_limiting: [{cidr_list: [198.51.100.0/24], time_range: [{limit: 1, limit_unit: month}]}]
domains:
  - name: maps
    channels:
      - {name: ows, url_path: /ows, protocol: ows}
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
)";

constexpr std::string_view kBritishQuery =
    "SERVICE=WFS&VERSION=1.1.0&REQUEST=GetFeature&TYPENAME=a&BBOX=0,0,9,9,EPSG:27700";

TEST_F(BoundedWork, TheRequestOfACallerWhoIsRefusedAnywayIsNotRead) {
  store = std::make_shared<DistantStore>();
  load(kPolicyWithForbiddenCallers);
  const std::map<std::string, int> statuses = {
      {"", 401}, {"wrong", 401}, {"gone", 401}, {"far", 403}};
  for (const auto& [key, status] : statuses) {
    const std::string form = std::string(kBritishQuery) + "&key=" + key;
    const std::string target = "/ows?" + form;
    for (const Request& request :
         {Request{"GET", target, {}, {}, peer}, Request{"POST", "/ows", {}, form, peer}}) {
      for (const Reply& reply : {send(request), send_async(request)}) {
        EXPECT_EQ(reply.status, status) << key;
        EXPECT_NE(reply.body.find("version=\"1.1.0\""), std::string::npos) << reply.body;
      }
    }
  }
  EXPECT_EQ(resolver->described, 0);
  EXPECT_EQ(counter->decisions, 16);
  EXPECT_EQ(counter->unread, 16);

  EXPECT_FALSE(post("/ows", std::string(kBritishQuery) + "&key=acme").answered);
  EXPECT_EQ(resolver->described, 1);
  EXPECT_EQ(counter->decisions, 17);
}

TEST_F(BoundedWork, OnlyAFlawThatTheScanFindsComesBeforeARuleThatForbids) {
  load(kPolicyWithForbiddenCallers);
  EXPECT_EQ(get("/ows?REQUEST=GetMap&key=acme").status, 400);
  EXPECT_EQ(get("/ows?REQUEST=GetMap&key=far").status, 403);
  EXPECT_EQ(get("/ows?REQUEST=GetMap&key=far&%=").status, 400);
  EXPECT_EQ(get("/ows?REQUEST=GetMap&key=wrong&%=").status, 401);
  EXPECT_EQ(post("/ows?key=wrong", std::string(kMebibyte + 1, 'a')).status, 413);
}

TEST_F(BoundedWork, AnUnreadXmlBodyStillShapesTheRefusal) {
  load(kPolicyWithForbiddenCallers);
  const std::string request = R"(<wfs:GetFeature service="WFS" version="1.1.0">`20000*<a b="c"/>')"
                              "</wfs:GetFeature>";
  std::string utf16 = "\xFF\xFE";
  for (const char c : expanded(request)) utf16.append({c, '\0'});
  for (const std::string& body : {
           expanded(request),
           expanded("<?xml version=\"1.0\"?><!-- <GetMap/> `*x' -->" + request),
           expanded("<s:Envelope><s:Header>`100*<a/>'</s:Header><s:Body>" + request +
                    "</s:Body></s:Envelope>"),
           utf16,
       }) {
    const Reply reply = post("/ows?key=wrong", body);
    EXPECT_EQ(reply.status, 401);
    EXPECT_NE(reply.body.find(R"(xmlns:ows="http://www.opengis.net/ows" version="1.1.0")"),
              std::string::npos)
        << reply.body;
  }
}

TEST_F(BoundedWork, QueriesThatShareABoxShareItsTransform) {
  load(kPolicyWithForbiddenCallers);
  EXPECT_EQ(get(expanded("/ows?key=acme&REQUEST=GetFeature&BBOX=0,0,9000,9000,EPSG:27700"
                         "&TYPENAME=`100*a,'"))
                .cost,
            100);
  EXPECT_EQ(resolver->described, 1);
  EXPECT_EQ(resolver->transformed, 1);
}

TEST_F(BoundedWork, BoxesPastTheSixteenthArePricedOnThePlane) {
  load(kPolicyWithForbiddenCallers);
  const Reply reply = post(
      "/ows?key=acme",
      expanded(R"(<GetFeature>`100*<Query typeName="a"><Filter><BBOX><Box srsName="EPSG:27700">)"
               "<coordinates>0,$ 10000,10$</coordinates></Box></BBOX></Filter></Query>'"
               "</GetFeature>"));
  EXPECT_EQ(resolver->transformed, 16);
  // Each of the others covers 10 km by 1,000 m, with 100 features a km², at 100 features a unit.
  EXPECT_EQ(reply.cost, 16 + 84 * 10);
}

TEST_F(BoundedWork, ARefusalRepeatsLittleOfALongName) {
  load(kPolicyWithForbiddenCallers);
  for (const char* form : {"mode=map&layer`*a'=%", "REQUEST=GetCoverage&SIZE`*a'=x(a)"}) {
    const Reply reply = post("/ows?key=acme", expanded(form));
    EXPECT_EQ(reply.status, 400);
    EXPECT_LT(reply.body.size(), 1000U);
  }
}

}  // namespace
}  // namespace tilegate::http
