#include "policy_file/loaded.hpp"

namespace tilegate {
namespace {

testing::AssertionResult warns(const std::string& text, const std::vector<std::string>& parts) {
  const Loaded loaded = Loaded::from_text(text);
  return loaded.policy ? says(loaded.warnings, parts) : says(loaded.errors, {});
}

std::string served(const std::string& channel, const std::string& cost = "") {
  return "domains: [{name: d, cost: {" + cost + "}, channels: [{name: c, " + channel + "}]}]\n";
}

constexpr const char* kXyz = "url_path: '/{z}/{x}/{y}'";
constexpr const char* kOws = "url_path: /ows, protocol: ows";
constexpr const char* kTwoDomains = "domains: [{name: a}, {name: b, cost: {zoom_weights: flat}}]\n";

TEST(PolicyAdvice, WantsAScreenfulOfTheDearestTiles) {
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 1536") + served(kXyz), {}));
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 1535, overdraft: 9999") + served(kXyz),
                    {"p:2:3: warning: the burst of tier 'T', 1535, is too small for a screenful of "
                     "24 tiles (1536 in domain 'd')"}));
  const std::string small = tier_with("rate: 1, burst: 23");
  EXPECT_TRUE(warns(small + served("url_path: '/{z}/{x}/{y}{scale}.png'"), {"(6144 in"}));
  EXPECT_TRUE(warns(small + served(kXyz, "bucket_weights: depth"), {"(384 in"}));
  EXPECT_TRUE(warns(small + served(kXyz, "max_cost: 8"), {"(192 in"}));
  EXPECT_TRUE(
      warns(small + served("url_path: '/{layers}/{z}/{x}/{y}'", "layers: {a: , b: {factor: 3}}"),
            {"(4608 in"}));
  EXPECT_TRUE(warns(small + "channel_rest: [{name: c, " + kXyz + "}]", {"(24 in"}));
  EXPECT_TRUE(warns(small + served("url_path: /search"), {}));
  EXPECT_TRUE(warns(small, {}));
  EXPECT_TRUE(
      warns(tier_with("rate: 1, burst: 24, cost: {zoom_weights: flat}") + served(kXyz), {}));
}

TEST(PolicyAdvice, JudgesABurstByThePricesThatTheGateCharges) {
  // Where requests are only counted, a tier's `cost` leaves every tile at 1.
  const std::string counted = "channel_rest: [{name: c, url_path: '/{z}/{x}/{y}'}]\n";
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 24, cost: {max_cost: 100}") + counted, {}));
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 23, cost: {max_cost: 100}") + counted, {"(24 in"}));
  // A tile that takes more from the bucket than `max_cost` is refused, whatever its bill.
  const std::string capped = served(kXyz, "zoom_weights: flat, bucket_weights: area, max_cost: 8");
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 23") + capped, {"(192 in"}));
}

TEST(PolicyAdvice, JudgesABurstOnlyWhereItsRuleApplies) {
  EXPECT_TRUE(warns(
      tier_with("rules: [{domains: b, rate: 1, burst: 24}, {rate: 1, burst: 1536}]") + kTwoDomains,
      {}));
  EXPECT_TRUE(warns(
      tier_with("rules: [{domains: a, rate: 1, burst: 1536}, {rate: 1, burst: 24}]") + kTwoDomains,
      {}));
  EXPECT_TRUE(warns(served(std::string(kXyz) + ", rate_limiting: {rate: 1, burst: 9}") +
                        "anonymous: {rate: 1, burst: 9}\n"
                        "security: [{name: x, rate_limiting: {rate: 1, burst: 9}}]",
                    {"channel 'c'", "`anonymous`", "consumer 'x'"}));
}

TEST(PolicyAdvice, JudgesAChannelsBurstByItsOwnRequests) {
  EXPECT_TRUE(warns(served(std::string(kXyz) +
                           "}, {name: s, url_path: /search, rate_limiting: {rate: 1, burst: 1}"),
                    {}));
}

TEST(PolicyAdvice, WantsRoomForAMapAndAPrint) {
  const std::string ows = served(kOws, "max_features: 1000");
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 2024") + ows, {"for a full-HD map (2025 in"}));
  EXPECT_TRUE(
      warns(tier_with("rate: 1, burst: 2025") + ows, {"for an A3 print at 300 dpi (16996 in"}));
  EXPECT_TRUE(warns(tier_with("rate: 1, burst: 2000, overdraft: 14996") + ows, {}));
}

TEST(PolicyAdvice, WantsTheFactsThatPriceAService) {
  EXPECT_TRUE(warns(served(kOws), {"`native_resolution`", "`max_features`"}));
  EXPECT_TRUE(warns(served("url_path: /a, protocol: arcgis"), {"`max_features`"}));
  EXPECT_TRUE(warns(served("url_path: /a, kind: features"), {"`max_features`"}));
  EXPECT_TRUE(
      warns(served("url_path: /WCS, protocol: ows", "max_features: 9"), {"`native_resolution`"}));
  EXPECT_TRUE(
      warns(served("url_path: /wcs, protocol: ows", "layers: {a: {native_resolution: 1}}"), {}));
  EXPECT_TRUE(warns("cost: {max_features: 9}\n" + served(kOws), {}));
}

TEST(PolicyAdvice, FindsWhatCanNeverApply) {
  EXPECT_TRUE(warns(tier_with("rules: [{cidr_list: 10.0.0.0/8}, {cidr_list: 10.1.0.0/16}, {}]"),
                    {"p:2:36: warning: this rule of tier 'T' can never match"}));
  EXPECT_TRUE(
      warns(tier_with("rules: [{cidr_list: 10.1.0.0/16}, {cidr_list: 10.0.0.0/8}, {}]"), {}));
  EXPECT_TRUE(
      warns(tier_with("rules: [{cidr_list: 0.0.0.0/0}, {cidr_list: '2001:db8::/32'}]"), {}));
  EXPECT_TRUE(warns(tier_with("rules: [{}, {domains: a}]") + kTwoDomains, {"never match"}));
  EXPECT_TRUE(
      warns(tier_with("rules: [{domains: a}, {domains: b}, {}]") + kTwoDomains, {"never match"}));
  EXPECT_TRUE(warns(tier_with("rules: {time_range: [{time_from: 22:00, time_to: 06:00}, "
                              "{time_from: 23:00, time_to: 01:00}]}"),
                    {"can never apply"}));
  EXPECT_TRUE(warns(tier_with("rules: {is_all_day: true, time_from: 22:00, time_to: 06:00}"),
                    {"no effect"}));
}

TEST(PolicyAdvice, FindsATilePathWhoseZoomIsNotRead) {
  for (const std::string path :
       {"url_path: '/t/{zoom}/{x}/{y}.png'", "url_path: '/v/{Z}/{X}/{Y}.png'",
        "url_path: '/w/{TileMatrix}/{TileRow}/{TileCol}.png'", "url_path: '/q/{QuadKey}'"}) {
    EXPECT_TRUE(warns(served(path), {"reads no zoom, so all its tiles cost the same; write the "
                                     "zoom as `{z}`"}));
    EXPECT_TRUE(warns(served(path + ", kind: other"), {}));
    EXPECT_TRUE(warns(served(path + ", free: true"), {}));
    EXPECT_TRUE(warns("channel_rest: [{name: c, " + path + "}]", {}));
  }
  EXPECT_TRUE(warns(served("url_path: '/{z:hex}/{x}/{y}'"), {}));
  EXPECT_TRUE(warns(served("url_path: '/fonts/{name}/{range}.pbf'"), {}));
}

TEST(PolicyAdvice, FindsAChannelThatNoRequestReaches) {
  const auto in_order = [](const std::string& first, const std::string& second) {
    return "domains: [{name: a, channels: [{name: first, url_path: " + first +
           "}]}, {name: b, channels: [{name: second, url_path: " + second + "}]}]";
  };
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [first, second] : Pairs{{"'/**'", "'/t/{z}/{x}/{y}.png'"},
                                           {"'/t/**'", "'/t/a/**'"},
                                           {"'/{any}/**'", "'/t?z={z}', host: a.example"},
                                           {"'/**', methods: GET", "/t, methods: [GET, HEAD]"},
                                           {"/t", "/t/"}}) {
    EXPECT_TRUE(warns(in_order(first, second),
                      {"no request reaches channel 'second', for channel 'first' comes first"}))
        << first;
  }
  for (const auto& [first, second] : Pairs{{"'/t/{z}/{x}/{y}.png'", "'/**'"},
                                           {"'/t/**'", "'/{any}/a'"},
                                           {"'/{any}'", "'/**'"},
                                           {"'/{z}/**'", "'/{name}/a'"},
                                           {"'/**/a'", "'/a/**'"},
                                           {"'/**?mode=tile'", "/t"},
                                           {"'/**', host: a.example", "/t"},
                                           {"'/**', methods: GET", "/t"},
                                           {"'/**', methods: GET", "/t, methods: [GET, POST]"}}) {
    EXPECT_TRUE(warns(in_order(first, second), {})) << first;
  }
}

TEST(PolicyAdvice, FindsAMissingCatchAll) {
  const std::string office = tier_with("rules: {cidr_list: 10.0.0.0/8}");
  EXPECT_TRUE(warns(
      office,
      {"no catch-all rule in domain 'default', so callers whom no rule matches are unlimited"}));
  EXPECT_TRUE(warns(office + kTwoDomains, {"are refused"}));
  EXPECT_TRUE(warns(tier_with("rules: {domains: a}") + kTwoDomains, {"in domain 'b'"}));
  EXPECT_TRUE(warns(tier_with("rules: [{domains: a}, {disallowed: true}]") + kTwoDomains, {}));
}

TEST(PolicyAdvice, FindsUnlimitedAndTwiceGroupedConsumers) {
  EXPECT_TRUE(warns("security: [{name: a}]", {"no limits"}));
  EXPECT_TRUE(warns(
      tier_with("rate: 1, burst: 1") +
          "security: [{name: a}]\n"
          "groups: [{name: g, quota_tier: T, members: a}, {name: h, quota_tier: T, members: a}]",
      {"in the groups"}));
}

TEST(PolicyAdvice, SumsUpSkippedKeysInOneWarning) {
  EXPECT_TRUE(
      warns("ldap:\nsql: [x]\ngroups: [{name: g, owner: o}, {name: h, owner: p}]\n"
            "channel_rest: [{name: c, url_path: /, method: GET, service: s}]",
            {"p:1:1: warning: skipped what tilegate does not use: 'sql', 'owner', 'service' and 1 "
             "more"}));
}

}  // namespace
}  // namespace tilegate
