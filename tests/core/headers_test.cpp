#include "core/world.hpp"

namespace tilegate::test {
namespace {

Allowance bucket_and(std::vector<Quota> quotas) {
  return {Bucket{Rate::per_minute(100), 100}, std::move(quotas)};
}

TEST(Headers, AllowedResponseShowsBothBalances) {
  const World world(gold(bucket_and({{5000}})));
  EXPECT_EQ(headers_of(world.gate.admit({"acme"}, "maps", costing(8, 30))),
            (Headers{{"X-RateLimit-Limit", "100"},
                     {"X-RateLimit-Remaining", "70"},
                     {"X-RateLimit-Cost", "30"},
                     {"X-RateLimit-Policy", "Gold"},
                     {"X-Quota-Limit", "5000"},
                     {"X-Quota-Used", "8"},
                     {"X-Quota-Remaining", "4992"},
                     {"X-Quota-Cost", "8"},
                     {"X-Quota-Reset", "2026-07-01T00:00:00Z"},
                     {"Cache-Control", "private"}}));
}

TEST(Headers, QuotaIsTheLimitShownOnceItIsNoLargerThanTheTokens) {
  const World world(gold(bucket_and({{110}})));
  EXPECT_EQ(headers_of(world.admit(10))["X-RateLimit-Limit"], "100");
  world.clock->advance(kMinute);
  EXPECT_EQ(headers_of(world.admit(10))["X-RateLimit-Limit"], "110");
}

TEST(Headers, QuotaWinsWhenBothAreShortAndTheLongerWaitIsShown) {
  const World world(gold(bucket_and({{105, PeriodUnit::year}, {101, PeriodUnit::day}, {900}})));
  ASSERT_TRUE(world.admit(100).allowed());
  const Admission refused = world.admit(10);
  EXPECT_EQ(refused.outcome(), Outcome::quota_exhausted);
  Headers headers = headers_of(refused);
  EXPECT_EQ(headers["X-RateLimit-Limit"], "105");
  EXPECT_EQ(headers["X-Quota-Used"], "100");
  EXPECT_EQ(headers["X-Quota-Reset"], "2027-01-01T00:00:00Z");
  EXPECT_EQ(headers["Retry-After"], std::to_string(184 * 86'400 + 43'200));
  EXPECT_EQ(headers["Cache-Control"], "no-store");
}

TEST(Headers, BucketThatRefusedIsShownThoughTheQuotaHasLessLeft) {
  const World world(gold(bucket_and({{10}})));
  ASSERT_TRUE(world.gate.admit({"acme"}, "maps", costing(1, 50)).allowed());
  Headers headers = headers_of(world.gate.admit({"acme"}, "maps", costing(1, 60)));
  EXPECT_EQ(headers["X-RateLimit-Limit"], "100");
  EXPECT_EQ(headers["X-RateLimit-Remaining"], "50");
  EXPECT_EQ(headers["Retry-After"], "6");
}

TEST(Headers, SoftQuotaShowsItsOverageAndIsNoRateLimit) {
  const World world(
      gold(bucket_and({{5, PeriodUnit::month, QuotaScope::domain, OnExceed::allow}})));
  Headers headers = headers_of(world.admit(8));
  EXPECT_EQ(headers["X-Quota-Used"], "8");
  EXPECT_EQ(headers["X-Quota-Remaining"], "0");
  EXPECT_EQ(headers["X-RateLimit-Remaining"], "92");
}

TEST(Headers, IetfFieldsAndHttpDatesAreOptIn) {
  PolicyDefinition definition = gold(bucket_and({{kMaxUnits, PeriodUnit::day}}));
  definition.defaults.headers = {false, false, true};
  definition.defaults.retry_after = RetryAfterFormat::http_date;
  const World world(definition);
  EXPECT_EQ(headers_of(world.admit(50)),
            (Headers{{"RateLimit-Policy", R"("burst";q=100;w=60, "day";q=999999999999999;w=86400)"},
                     {"RateLimit", R"("burst";r=50;t=30, "day";r=999999999999950;t=43200)"},
                     {"Cache-Control", "private"}}));
  EXPECT_EQ(headers_of(world.admit(51))["Retry-After"], "Tue, 30 Jun 2026 12:00:01 GMT");
}

TEST(Headers, NoFamilyLeavesTilesShareable) {
  PolicyDefinition definition = gold(quota_of(1));
  definition.defaults.headers = {false, false, false};
  const World world(definition);
  EXPECT_EQ(headers_of(world.admit(1)), Headers());
  EXPECT_EQ(headers_of(world.admit(1)),
            (Headers{{"Cache-Control", "no-store"}, {"Retry-After", "43200"}}));
}

TEST(Headers, CorsOpensRefusalsToListedOrigins) {
  PolicyDefinition definition = gold(quota_of(1));
  definition.defaults.cors = {{"https://map.example"}};
  const World world(definition);
  Headers allowed = headers_of(world.admit(1), "https://map.example");
  EXPECT_THAT(allowed["Access-Control-Expose-Headers"], testing::HasSubstr("X-Quota-Reset"));
  EXPECT_EQ(allowed.count("Access-Control-Allow-Origin"), 0U);
  Headers refused = headers_of(world.admit(1), "https://map.example");
  EXPECT_EQ(refused["Access-Control-Allow-Origin"], "https://map.example");
  EXPECT_EQ(refused["Vary"], "Origin");
  EXPECT_EQ(
      headers_of(world.admit(1), "https://other.example").count("Access-Control-Allow-Origin"), 0U);
}

TEST(Headers, TierNameStaysPlainAscii) {
  PolicyDefinition definition = gold(quota_of(1));
  definition.tiers[0].name = definition.consumers[0].entitlement.tier = "Größe 100%";
  EXPECT_EQ(headers_of(World(definition).admit(1))["X-RateLimit-Policy"], "Gr%C3%B6%C3%9Fe 100%25");
}

}  // namespace
}  // namespace tilegate::test
