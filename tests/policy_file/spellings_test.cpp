#include <set>

#include "policy_file/loaded.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate {
namespace {

std::string version(const std::string& text) { return Loaded::from_text(text).valid().version(); }

TimeRange range_of(const std::string& keys) {
  return Loaded::from_text(tier_with(keys))
      .valid()
      .definition()
      .tiers.at(0)
      .rules.at(0)
      .time_ranges.at(0);
}

TEST(PolicySpellings, OfAmounts) {
  for (const std::string million : {"1000000", "'1000000'", "\" 1000000 \"", "1_000_000", "1e6",
                                    "1E+6", "1.0e6", "1000000.0", "+1000000", "01000000"}) {
    EXPECT_EQ(range_of("limit_unit: day, limit: " + million).allowance.quotas.at(0).limit,
              1'000'000)
        << million;
  }
  EXPECT_EQ(range_of("limit_unit: day, limit: 999999999999999").allowance.quotas.at(0).limit,
            kMaxUnits - 1);
}

TEST(PolicySpellings, OfRates) {
  const std::vector<std::pair<std::string, Rate>> rates = {
      {"rate: 1e9", Rate::per_second(1'000'000'000)},
      {"rate: 0.5", Rate::per_minute(30)},
      {"rate: 0.1", Rate::per_minute(6)},
      {"rate: 0.00001", Rate(1, 100'000 * kSecond)},
      {"rate: 0.016666666666666666", Rate::per_minute(1)},
      {"rate: 1_000/minute", Rate::per_minute(1000)},
      {"rate: 7 / Hours", Rate::per_hour(7)},
      {"rate: 2.5/day", Rate(5, 2 * kDay)},
      {"rate: 9/s", Rate::per_second(9)},
      {"rate: 1/7s", Rate(1, 7 * kSecond)},
      {"tokens_per_fill: 100, fill_interval: 6s", Rate::per_minute(1000)},
      {"fill_interval: 50ms", Rate::per_second(20)},
  };
  for (const auto& [keys, rate] : rates) {
    EXPECT_TRUE(range_of("burst: 1, " + keys).allowance.bucket->rate == rate) << keys;
  }
  EXPECT_EQ(range_of("max_tokens: 600, fill_interval: 1m").allowance.bucket->burst, 600);
}

TEST(PolicySpellings, OfWords) {
  for (const std::string month : {"month", "Month", "months", "'MONTH'"}) {
    EXPECT_EQ(range_of("limit: 1, limit_unit: " + month).allowance.quotas.at(0).unit,
              PeriodUnit::month);
  }
  for (const std::string yes : {"true", "True", "'TRUE'", "yes", "on"}) {
    EXPECT_TRUE(range_of("disallowed: " + yes).disallowed) << yes;
  }
  for (const std::string no : {"false", "False", "'false'", "no", "off"}) {
    EXPECT_FALSE(range_of("disallowed: " + no).disallowed) << no;
  }
}

TEST(PolicySpellings, OfTimes) {
  const auto hours = [](const std::string& from, const std::string& to) {
    const Hours read = *range_of("rules: {time_from: " + from + ", time_to: " + to + "}").hours;
    return std::pair(read.from, read.to);
  };
  EXPECT_EQ(hours("9:05", "17:00"), std::pair(545, 1020));
  EXPECT_EQ(hours("'23:45'", "00:15:00"), std::pair(1425, 15));
  EXPECT_EQ(hours("22:00", "24:00"), std::pair(1320, 0));
  EXPECT_EQ(hours("00:00", "24:00"), std::pair(0, 1440));
}

TEST(PolicySpellings, LeaveTheNumbersOfDisabledAndDisallowedRangesUnread) {
  EXPECT_TRUE(range_of("rules: {disabled: true, rate: 0, limit: ''}").disabled);
  EXPECT_TRUE(range_of("rules: {disallowed: true, burst: -1}").disallowed);
}

TEST(PolicySpellings, OfEmojiInJson) {
  const Loaded loaded = Loaded::from_text(R"({"bulk_url": "\ud83d\uddfa \\ud83d\\uddfa \u00e9"})");
  EXPECT_EQ(loaded.valid().definition().defaults.bulk_url, "\U0001F5FA \\ud83d\\uddfa \u00e9");
}

constexpr const char* kPlain = R"(quota_tier:
  - name: Größe
    rate: 1
    burst: 100
security:
  - name: 東京
    quota_tier: Größe
)";

TEST(PolicyVersion, IgnoresHowThePolicyIsWritten) {
  std::string crlf;
  for (const char* c = kPlain; *c != '\0'; ++c) crlf += *c == '\n' ? "\r\n" : std::string{*c};
  std::string utf16 = "\xFF\xFE";
  for (const char16_t unit : std::u16string(u"quota_tier: [{name: Größe, rate: 1, burst: 100}]\r\n"
                                            u"security: [{name: 東京, quota_tier: Größe}]\r\n")) {
    utf16 += {static_cast<char>(unit & 0xFF), static_cast<char>(unit >> 8)};
  }
  const std::string plain = kPlain;
  const std::string consumer = "\nsecurity: [{quota_tier: Größe, name: 東京, is_active: True}]";
  for (const std::string& text : {
           crlf,
           utf16,
           "# A comment.\rquota_tier: [{name: Größe, rate: 1, burst: 100}]" + consumer,
           "\xEF\xBB\xBF" + plain,
           "# A comment.\n---\n" + plain + "...\n",
           plain + "---\n",
           plain + "groups:\ndomains: null\ntrusted_proxies: ~\ntimezone: UTC",
           "quota_tier: [{burst: '1e2', rate: 60/minute, name: 'Größe'}]" + consumer,
           "quota_tier: [{name: Größe, max_tokens: 100, tokens_per_fill: 6, fill_interval: 6s}]" +
               consumer,
           "quota_tier: [{name: Größe, rules: [{cidr_list: [0.0.0.0/0], time_range: [{is_all_day: "
           "true, disabled: false, rate: 1, burst: 100}]}]}]" +
               consumer,
           "x-a: &a {rate: 1, burst: 5}\nx-b: &b {rate: 9}\n"
           "quota_tier: [{burst: 100, <<: [*a, *b], name: Größe}]" +
               consumer,
           std::string(
               "{\n\t\"quota_tier\":[{\"name\":\"Gr\\u00f6\\u00dfe\",\"rate\":1,\"burst\":100}],\n"
               "\t\"security\":[{\"name\":\"\\u6771\\u4eac\",\"quota_tier\":\"Größe\"}]\n}"),
       }) {
    EXPECT_EQ(version(text), version(kPlain)) << text;
  }
}

TEST(PolicyVersion, FollowsEverySetting) {
  const std::string plain = kPlain;
  std::set<std::string> versions = {version(plain)};
  for (const std::string added : {
           "    is_active: false",
           "    id: x",
           "    username: x",
           "default_tier: Größe",
           "anonymous: {quota_tier: Größe}",
           "anonymous: {rate: 1, burst: 1}",
           "anonymous: {ipv4_prefix: 24}",
           "anonymous: {ipv6_prefix: 48}",
           "timezone: Europe/Oslo",
           "unmatched: refuse",
           "trusted_proxies: 10.0.0.0/8",
           "identity: {header: k}",
           "identity: {parameter: null}",
           "domain_header: d",
           "prices_path: /p",
           "grids: {g: [1]}",
           "enforce_percent: 0.5",
           "bulk_url: u",
           "async_url: u",
           "headers:",
           "headers: [ietf]",
           "retry_after: http-date",
           "cors: '*'",
           "on_store_failure: local",
           "on_store_failure: {read: closed}",
           "on_store_failure: {write: open}",
           "on_store_failure: {closed_above_cost: 5}",
           "domains: [{name: d}]",
           "cost: {}",
           "cost: {zoom_weights: depth}",
           "cost: {zoom_weights: {0: 1.5}}",
           "cost: {bucket_weights: flat}",
           "cost: {features_per_unit: 7}",
           "cost: {features_per_km2: 7}",
           "cost: {max_features: 7}",
           "cost: {default_limit: 7}",
           "cost: {join_factor: 7}",
           "cost: {metadata: 7}",
           "cost: {other: 7}",
           "cost: {write: 7}",
           "cost: {unknown: 7}",
           "cost: {max_cost: 7}",
           "cost: {cache_hit: 7}",
           "cost: {layers: {a: }}",
           "cost: {layers: {a: {factor: 7}}}",
           "cost: {layers: {a: {members: b}}}",
           "cost: {layers: {a: {native_resolution: 7}}}",
           "cost: {layers: {a: {extent: [0, 0, 1, 1]}}}",
           "channel_rest: [{name: c, url_path: /}]",
           "channel_rest: [{name: c, url_path: /, free: true}]",
           "channel_rest: [{name: c, url_path: /, host: h}]",
           "channel_rest: [{name: c, url_path: /, methods: get}]",
           "channel_rest: [{name: c, url_path: /, kind: write}]",
           "channel_rest: [{name: c, url_path: /, kind: other}]",
           "channel_rest: [{name: c, url_path: /, protocol: OWS}]",
           "channel_rest: [{name: c, url_path: /, quota_tier: Größe}]",
       }) {
    EXPECT_TRUE(versions.insert(version(plain + added)).second) << added;
  }
}

TEST(ApiKeys, AreDigestedWithSha256) {
  // The example of FIPS 180.
  const Loaded loaded = Loaded::from_text(
      "security: [{name: a, api_key_sha256: "
      "BA7816BF8F01CFEA414140DE5DAE2223b00361a396177a9cb410ff61f20015ad}]");
  EXPECT_EQ(loaded.valid().definition().consumers.at(0).api_keys,
            std::vector{digest_api_key("abc")});
}

TEST(ApiKeys, AreFreshAndSafeInUrls) {
  const std::string key = generate_api_key().value();
  EXPECT_EQ(key.size(), 43U);
  EXPECT_EQ(key.find_first_not_of("tg_0123456789abcdef"), key.npos);
  EXPECT_NE(key, generate_api_key().value());
}

}  // namespace
}  // namespace tilegate
