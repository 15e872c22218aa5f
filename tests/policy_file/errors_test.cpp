#include "policy_file/loaded.hpp"

namespace tilegate {
namespace {

struct Mistake {
  std::string text;
  const char* place;
  const char* message;
};

/// One slip is one error, in the right place, with no warning in its wake.
void expect_one_error_each(const std::vector<Mistake>& mistakes) {
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.text);
    const Loaded loaded = Loaded::from_text(mistake.text);
    EXPECT_TRUE(says(loaded.errors, {std::string("p:") + mistake.place + ": error: "}));
    EXPECT_TRUE(says(loaded.errors, {mistake.message}));
    EXPECT_TRUE(says(loaded.warnings, {}));
  }
}

TEST(PolicyErrors, InBuckets) {
  expect_one_error_each({
      {tier_with("rate: 0, burst: 5"), "2:9", "`rate` is '0', which is not above zero"},
      {tier_with("rate: -1/minute, burst: 5"), "2:9", "not above zero"},
      {tier_with("rate: fast, burst: 5"), "2:9", "not a rate"},
      {tier_with("rate: 5/fortnight, burst: 5"), "2:9", "not a rate"},
      {tier_with("rate: nan, burst: 5"), "2:9", "not a rate"},
      {tier_with("rate: 1000000001, burst: 5"), "2:9", "out of range"},
      {tier_with("rate: 1e300, burst: 5"), "2:9", "out of range"},
      {tier_with("rate: 1e-300, burst: 5"), "2:9", "out of range"},
      {tier_with("burst: 0, rate: 5"), "2:10", "out of range; give a number from 1 to"},
      {tier_with("burst: -3, rate: 5"), "2:10", "out of range"},
      {tier_with("burst: 1.5, rate: 5"), "2:10", "not a whole number"},
      {tier_with("burst: [1], rate: 5"), "2:10", "a list where a single value belongs"},
      {tier_with("rate: 5"), "2:3", "`rate` without `burst` is half a bucket"},
      {tier_with("rate: 5, burst: "), "2:3", "half a bucket"},
      {tier_with("burst: 5"), "2:3", "`burst` without `rate`"},
      {tier_with("overdraft: 5"), "2:3", "`overdraft` without `burst`"},
      {tier_with("max_tokens: 5"), "2:3", "without `fill_interval`"},
      {tier_with("fill_interval: 6, max_tokens: 5"), "2:18", "not a duration"},
      {tier_with("max_tokens: 5, burst: 5, rate: 1"), "2:3", "set the same thing"},
  });
}

TEST(PolicyErrors, InQuotas) {
  expect_one_error_each({
      {tier_with("limit: 5"), "2:3", "`limit` without `limit_unit` is half a quota"},
      {tier_with("limit_unit: day"), "2:3", "`limit_unit` without `limit`"},
      {tier_with("scope: account"), "2:3", "half a quota"},
      {tier_with("limit: -1, limit_unit: day"), "2:10", "out of range"},
      {tier_with("limit: 1000000000000001, limit_unit: day"), "2:10", "out of range"},
      {tier_with("limit: 10k, limit_unit: day"), "2:10", "not a number"},
      {tier_with("limit: '1,000', limit_unit: day"), "2:10", "not a number"},
      {tier_with("limit: 1,000, limit_unit: day"), "2:12", "without commas"},
      {tier_with("limit: 50.000, limit_unit: day"), "2:10", "group thousands as in 50_000"},
      {tier_with("limit_unit: decade, limit: 1"), "2:15", "one of second, minute"},
      {tier_with("on_exceed: bill, limit: 1, limit_unit: day"), "2:14", "one of refuse, allow"},
      {tier_with("limit: 1, limit_unit: day, quotas: [{limit: 2, limit_unit: day}]"), "2:3",
       "two quotas"},
  });
}

TEST(PolicyErrors, InRules) {
  expect_one_error_each({
      {tier_with("rules: {time_from: 9:00, time_to: '09:00'}"), "2:10", "are equal"},
      {tier_with("rules: {time_from: 9:00}"), "2:10", "needs both"},
      {tier_with("rules: {is_all_day: false}"), "2:10", "needs both"},
      {tier_with("rules: {time_range: [{}, {time_from: 25:00, time_to: 9:00}]}"), "2:40",
       "time of day"},
      {tier_with("rules: {time_from: 1020, time_to: 9:00}"), "2:22", "time of day"},
      {tier_with("rules: {time_from: 5:00 pm, time_to: 9:00}"), "2:22", "24-hour"},
      {tier_with("rules: {time_range: [{}, {is_all_day: true}]}"), "2:28", "two all-day"},
      {tier_with("rules: {disallowed: maybe}"), "2:23", "not true or false"},
      {tier_with("rules: [{cidr_list: [10.0.0.0/33]}, {}]"), "2:24", "not an address or block"},
      {tier_with("rules: {cidr_list: [~]}"), "2:22", "every entry of `cidr_list` is empty"},
      {tier_with("rules: {domains: [nowhere]}"), "2:10", "unknown domain"},
      {tier_with("rules: [{cidr_list: 0.0.0.0/0}, {}]"), "2:35", "share the counters"},
      {tier_with("disallowed: true, rules: [{}]"), "2:3", "`disallowed` stands beside `rules`"},
      {tier_with("rules: {rate: 1, time_range: [{}]}"), "2:11", "stands beside `time_range`"},
      {tier_with("rules: Gold"), "2:10", "where a mapping belongs"},
  });
}

TEST(PolicyErrors, InKeysThatBelongElsewhere) {
  const auto consumer_with = [](const std::string& keys) {
    return "security: [{name: a,\n  " + keys + "}]";
  };
  expect_one_error_each({
      {consumer_with("limit: 5"), "2:3", "under `rate_limiting`"},
      {consumer_with("limit_unit: day"), "2:3", "under `rate_limiting`"},
      {consumer_with("rate: 5"), "2:3", "under `rate_limiting`"},
      {consumer_with("burst: 5"), "2:3", "under `rate_limiting`"},
      {consumer_with("tier: T"), "2:3", "with `quota_tier`"},
      {consumer_with("api_key: sesame"), "2:3", "under `api_key_sha256`"},
      {"groups: [{name: g,\n  limit: 5}]", "2:3", "`quota_tier` names"},
      {"channel_rest: [{name: c, url_path: /,\n  burst: 5}]", "2:3", "under `rate_limiting`"},
  });
  for (const char* keys : {"api_key: sesame", "api_key:sesame"}) {
    EXPECT_FALSE(has(Loaded::from_text(consumer_with(keys)).errors.at(0), "sesame"));
  }
}

TEST(PolicyErrors, InReferencesAndNames) {
  const std::string tier = tier_with("rate: 1, burst: 1");
  const std::string key = ", quota_tier: T, api_key_sha256: " + std::string(64, 'a') + "}\n";
  expect_one_error_each({
      {"security: [{name: a, quota_tier: Gone}]", "1:34", "unknown tier"},
      {"default_tier: Gone", "1:15", "unknown tier"},
      {"anonymous: {quota_tier: Gone}", "1:25", "unknown tier"},
      {"groups: [{name: g, members: [nobody]}]", "1:10", "unknown member"},
      {tier + "security: [{name: a, quota_tier: T, rate_limiting: [{}]}]", "3:34", "beside"},
      {tier + "channel_rest: [{quota_tier: T, rate_limiting: [{}], name: c, url_path: /}]", "3:29",
       "beside"},
      {"quota_tier: [{name: T}, {name: T}]", "1:25", "two tiers"},
      {"domains: [{name: d}, {name: d}]", "1:22", "two domains"},
      {tier + "security:\n- {name: a" + key + "- {name: b" + key, "5:3", "API key"},
      {"quota_tier: [{description: x}]", "1:14", "a tier has no `name`"},
      {"channel_rest: [{name: c}]", "1:16", "a channel has no `url_path`"},
      {"quota_tier: {Gold: {rate: 1}}\ndefault_tier: Gold", "1:13", "start each entry with"},
      {"timezone: Mars/Olympus", "1:11", "unknown time zone"},
  });
}

TEST(PolicyErrors, InSettings) {
  expect_one_error_each({
      {"enforce_percent: 101", "1:18", "from 0 to 100"},
      {"anonymous: {ipv6_prefix: 129}", "1:26", "from 0 to 128"},
      {"headers: [draft]", "1:11", "one of x-ratelimit, x-quota, ietf"},
      {"on_store_failure: {read: ajar}", "1:26", "one of open, local, closed"},
      {"cost: {zoom_weights: steep}", "1:22", "one of area, depth, flat"},
      {"cost: {zoom_weights: {31: 1}}", "1:23", "from 0 to 30"},
      {"cost: {zoom_weights: {8: 1, 08: 2}}", "1:29", "zoom 8 is given twice"},
      {"cost: {zoom_weights: {8: }}", "1:23", "zoom 8 has no weight"},
      {"cost: {features_per_unit: 0}", "1:27", "not above zero"},
      {"cost: {layers: {a: {extent: [1, 2]}}}", "1:29", "four numbers"},
      {"cost: {layers: {a: {members: [a]}}}", "1:1", "cycle"},
      {"grids: {g: [0]}", "1:13", "not above zero"},
      {"channel_rest: [{methods: GET POST, name: c, url_path: /}]", "1:26", "not an HTTP method"},
  });
}

TEST(PolicyErrors, InKeys) {
  expect_one_error_each({
      {tier_with("brust: 5, rate: 1"), "2:3", "no key 'brust'; did you mean `burst`?"},
      {tier_with("RATE: 5, burst: 1"), "2:3", "did you mean `rate`?"},
      {tier_with("limit_period: day"), "2:3", "the nearest is `limit_unit`"},
      {tier_with("rate:5"), "2:3", "put a space after the colon"},
      {"quota_tiers: [{name: T}]\ndefault_tier: T", "1:1", "did you mean `quota_tier`?"},
      {"security: [{name: a, rate_limitting: []}]", "1:22", "did you mean `rate_limiting`?"},
      {"groups: [{name: g, member: []}]", "1:20", "did you mean `members`?"},
      {"channel_soap: [{name: c, urlpath: /}]", "1:26", "did you mean `url_path`?"},
      {"domains: [{name: d, channels: [{service: s, name: c, url_path: /}]}]", "1:33", "no key"},
      {"timezone: UTC\ntimezone: UTC", "2:1", "given twice, first on line 1"},
  });
}

TEST(PolicyErrors, InYaml) {
  expect_one_error_each({
      {"", "1:1", "the policy is empty"},
      {"# nothing\n", "1:1", "the policy is empty"},
      {"- name: a", "1:1", "a list where a mapping belongs"},
      {"timezone: UTC\n---\ntimezone: UTC", "3:1", "a second YAML document"},
      {"timezone: UTC\nbulk_url: \"https://example.org\ncors: []\n", "2:1", "never closed"},
      {"channel_rest: [{name: c, url_path: /t/{z}}]", "1:39", "{braces} in quotes"},
      {"cost:\n\tother: 1", "2:2", "not tabs"},
      {"cost:\n  other:\xC2\xA0 1\n  write: 1", "3:8", "non-breaking space"},
      {"```yaml\ncors: []\n```", "1:1", "Markdown fence"},
      {"// A comment.\n{\n\"cors\": []}", "3:7", "with #, not //"},
      {"cors: [*]", "1:9", "lone *"},
      {"x-a: &a [*a]", "1:10", "inside its own anchor"},
      {"cost: {<<: 5}", "1:7", "`<<` takes a mapping"},
      {"bulk_url: !env URL", "1:11", "YAML tags"},
      {"default_tier: Gr\xFC\xDF", "1:15", "not UTF-8"},
  });
}

TEST(PolicyErrors, ComeAllAtOnceInTheOrderOfTheFile) {
  const Loaded loaded = Loaded::from_text(R"(default_tier: Gone
quota_tier:
  - {name: T, rate: x, burst: 0}
  - {name: T}
timezon: UTC
)");
  EXPECT_TRUE(says(loaded.errors, {"p:1:15", "p:3:21", "p:3:31", "p:4:5", "p:5:1"}));
}

TEST(PolicyErrors, AreToldOnceHoweverManyAliasesLeadToThem) {
  const Loaded loaded = Loaded::from_text(
      "security: [{name: a, rate_limiting: &r {rate: 1}}, {name: b, rate_limiting: *r}]");
  EXPECT_TRUE(says(loaded.errors, {"half a bucket"}));
}

TEST(PolicyErrors, NeverShowAKeyThatStandsForItsDigest) {
  const std::string key = "tg_5f1c0a9e77d24b3c8e6a41f09b2d7c3e5a8f6d10";
  for (const std::string& entry :
       {"api_key_sha256: " + key, "api_key_sha256: [" + key + "]", "api_key_sha256:" + key,
        "api_key_sha256: {" + key + "}", "api_key_sha256: [], " + key, "api_key: " + key,
        "api_key_sha256: \"" + key, "api_key_sha256: *" + key}) {
    const Loaded loaded =
        Loaded::from_text("default_tier: ''\nsecurity: [{name: a, " + entry + "}]");
    const std::string said =
        testing::PrintToString(loaded.errors) + testing::PrintToString(loaded.warnings);
    EXPECT_TRUE(has(said, "error") || has(said, "skipped")) << said;
    EXPECT_FALSE(has(said, "5f1c0a9e")) << said;
  }
}

TEST(PolicyErrors, RefuseTheDigestOfNothing) {
  expect_one_error_each(
      {{"security: [{name: a, api_key_sha256: "
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855}]",
        "1:38", "an empty key"}});
}

}  // namespace
}  // namespace tilegate
