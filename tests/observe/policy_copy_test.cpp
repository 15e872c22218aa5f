// What the audit trail keeps of a policy and of a request must mean what the original did.

#include <absl/strings/str_replace.h>

#include "observe/operated.hpp"
#include "observe/request_json.hpp"
#include "policy/write.hpp"

namespace tilegate::test {
namespace {

constexpr const char* kEverySetting = R"(
timezone: Europe/Berlin
identity: {header: x-key, parameter: null}
domain_header: x-domain
prices_path: /prices
trusted_proxies: [10.0.0.0/8, "2001:db8::/32"]
unmatched: allow
default_tier: "null"
enforce_percent: 12.5
cors: ["*"]
headers: []
cost: {zoom_weights: depth, bucket_weights: {0: 0.25, 9: 3}, features_per_unit: 7.5, features_per_km2: 3,
       max_features: 5000, default_limit: 20, join_factor: 2, metadata: 0, other: 2, write: 3, unknown: 4,
       max_cost: 100000, cache_hit: 1}
grids: {swiss: [4000, 2000.5]}
anonymous: {rate: 7/13s, burst: 90, ipv4_prefix: 24, ipv6_prefix: 48}
quota_tier:
  - {name: "null", rate: 1/1500001us, burst: 9, overdraft: 5, cost: {other: 9}}
  - name: "Gold \"☃\" #: {x}"
    rules:
      - name: office
        cidr_list: [192.0.2.0/24]
        domains: [map]
        time_range:
          - {time_from: "22:00", time_to: "06:00", disallowed: true}
          - {time_from: "06:00", time_to: "07:00", disabled: true}
          - {time_from: "00:00", time_to: "24:00", rate: 1e9, burst: 1e15}
      - quotas: [{limit: 0, limit_unit: week}, {limit: 9, limit_unit: year, scope: account, on_exceed: allow}]
  - {name: Empty}
security:
  - {name: acme, id: "007", username: a, is_active: false,
     api_key_sha256: 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff}
  - {name: own, rate_limiting: {rate: 0.5, burst: 3}}
groups: [{name: partners, quota_tier: "Gold \"☃\" #: {x}", members: [acme]}]
channel_soap: [{name: old, url_path: /old, quota_tier: Empty}]
domains:
  - name: map
    on_store_failure: {read: local, write: open, closed_above_cost: 50}
    bulk_url: https://example.org/bulk
    async_url: https://example.org/jobs
    retry_after: http_date
    headers: [ietf, x-quota]
    cors: []
    cost:
      layers:
        roads: {factor: 2, extent: [-9, 49, 2, 61], zoom_weights: flat, native_resolution: 0.2}
        base: {members: [roads]}
    channels:
      - {name: tiles, url_path: "/{z}/{x}/{y}", grid: swiss, host: a.example, methods: [GET], rate_limiting: {rate: 5, burst: 500}}
      - {name: search, url_path: /search, kind: features}
      - {name: health, url_path: /health, free: true}
      - {name: api, url_path: "/api/**", protocol: ogcapi}
)";

constexpr const char* kEveryPlanSetting = R"(
timezone: Europe/Berlin
identity: {header: [a, b], parameter: [c, d], path_prefix: "/k/{key}"}
cost: {by_status: {304: 1, 404: 0}}
quota_tier: [{name: Gold, limit: 5, limit_unit: month}]
anonymous:
  rate_limiting: [{origins: [a.example], user_agents: ["*bot*"], disallowed: true}, {rate: 1, burst: 2}]
  per_network: {rate: 3, burst: 4}
  together: {limit: 6, limit_unit: day}
security:
  - name: acme
    quota_tier: Gold
    expires: 2027-03-01
    billing_day: 17
    top_ups: [{units: 7, date: 2026-12-28, domain: default}]
    keys:
      - {name: site, sha256: 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff,
         expires: "2027-01-01T12:00:00+05:00", is_active: false, origins: ["*.b.example"],
         cidr_list: [10.0.0.0/8], domains: [default], per_visitor: {rate: 8, burst: 9}, quota_tier: Gold}
)";

void expect_same_version(const absl::StatusOr<std::shared_ptr<const Policy>>& original) {
  ASSERT_TRUE(original.ok()) << original.status();
  const auto copy = parse_policy(policy_file::write_policy((*original)->definition()));
  ASSERT_TRUE(copy.ok()) << copy.status();
  EXPECT_EQ((*copy)->version(), (*original)->version());
}

TEST(PolicyCopy, KeepsKeysAndPlansOfWhichEachSettingChangesTheVersion) {
  const auto original = parse_policy(kEveryPlanSetting);
  expect_same_version(original);
  const std::vector<std::pair<const char*, const char*>> edits = {{"[a, b]", "[a, x]"},
                                                                  {"[c, d]", "c"},
                                                                  {"/k/", "/q/"},
                                                                  {"304", "301"},
                                                                  {"a.example", "none"},
                                                                  {"*bot*", "*"},
                                                                  {"rate: 3", "rate: 2"},
                                                                  {"limit: 6", "limit: 1"},
                                                                  {"03-01", "03-02"},
                                                                  {"day: 17", "day: 18"},
                                                                  {"units: 7", "units: 8"},
                                                                  {"12-28", "12-29"},
                                                                  {"site", "page"},
                                                                  {"sha256: 00", "sha256: 01"},
                                                                  {"+05", "+06"},
                                                                  {"is_active: false,", ""},
                                                                  {"*.b", "b"},
                                                                  {"/8", "/9"},
                                                                  {"domains: [default],", ""},
                                                                  {"rate: 8", "rate: 7"},
                                                                  {", quota_tier: Gold}", "}"}};
  for (const auto& [from, to] : edits) {
    const auto edited = parse_policy(absl::StrReplaceAll(kEveryPlanSetting, {{from, to}}));
    ASSERT_TRUE(edited.ok()) << edited.status();
    EXPECT_NE((*edited)->version(), (*original)->version()) << from;
  }
}

TEST(PolicyCopy, KeepsEverySetting) { expect_same_version(parse_policy(kEverySetting)); }

TEST(PolicyCopy, KeepsEnmasseFiles) {
  expect_same_version(load_policy(TILEGATE_TEST_DATA "/enmasse-basic.yaml"));
  expect_same_version(load_policy(TILEGATE_TEST_DATA "/enmasse-mixed.yaml"));
}

TEST(PolicyCopy, KeepsAnEmptyCostBlockAndAnEmptyPolicy) {
  PolicyDefinition definition;
  expect_same_version(Policy::build(definition));
  definition.defaults.cost.emplace();
  expect_same_version(Policy::build(definition));
}

using RequestCopy = Operated;

TEST_F(RequestCopy, CostsWhatTheRequestDid) {
  open("cost: {layers: {a: {factor: 3, extent: [0, 40, 20, 60], native_resolution: 50}, b: {}}}");
  const StandardCostModel model(*filter->gate().policy()->definition().defaults.cost);
  for (const char* target :
       {"/14/1/2.png",
        "/wms?SERVICE=WMS&REQUEST=GetMap&LAYERS=a,b&WIDTH=900&HEIGHT=700&SRS=EPSG:27700&BBOX=1,2,"
        "30,40",
        "/wms?SERVICE=WFS&REQUEST=GetFeature&TYPENAMES=a&COUNT=7000&BBOX=50,8,50.05,8.05",
        "/wms?SERVICE=WFS&REQUEST=GetFeature&TYPENAMES=a&RESULTTYPE=hits",
        "/wms?SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=(a)(b)&COUNT=7000",
        "/wms?SERVICE=WCS&VERSION=2.0.1&REQUEST=GetCoverage&COVERAGEID=a&SUBSET=Lat(50,51)&"
        "SCALEFACTOR=2",
        "/wms?SERVICE=WMS&REQUEST=Frobnicate"}) {
    const http::Quote quote = filter->quote({"GET", target});
    ASSERT_TRUE(quote.price) << target << ": " << quote.detail;
    const auto written = nlohmann::ordered_json::parse(detail::request_json(quote.request).dump());
    const MapRequest copy = detail::request_from_json(written);
    EXPECT_EQ(model.estimate(copy).price.quota, quote.price->quota) << target;
    EXPECT_EQ(detail::request_json(copy).dump(), written.dump()) << target;
  }
}

}  // namespace
}  // namespace tilegate::test
