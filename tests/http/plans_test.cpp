// Billing days, top-ups and prices by status.

#include <gmock/gmock.h>

#include <random>

#include "http/fixture.hpp"
#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::http {
namespace {

using conformance::utc;
using testing::HasSubstr;

class PlansTest : public FilterTest {
 protected:
  static std::string with(const std::string& fields) {
    return kFlatPolicy + "security: [{name: acme, api_key_sha256: KEY(secret), " + fields + "}]\n";
  }
  Reply tile() const { return get("/tiles/3/1/2.png?key=secret"); }
  Reply ortho() const { return get("/ortho/3/1/2.png?key=secret"); }

  Units billed(int year, int month) const {
    Units total = 0;
    const auto usage = store->admin()->usage(Month::of(year, month));
    for (const Usage& row : *usage) total += row.used;
    return total;
  }
};

TEST_F(PlansTest, TheQuotaAndTheBillStartOnTheBillingDay) {
  load(with("quota_tier: Gold, billing_day: 17") + "headers: [x-quota, ietf]");
  EXPECT_EQ(tile().header("X-Quota-Reset"), "2027-01-17T00:00:00Z");
  clock->set(utc(2027, 1, 17) - 1);
  EXPECT_EQ(tile().header("X-Quota-Used"), "2");
  clock->advance(1);
  EXPECT_EQ(tile().header("X-Quota-Used"), "1");
  EXPECT_EQ(billed(2026, 12), 2);
  EXPECT_EQ(billed(2027, 1), 1);
  clock->set(utc(2027, 3, 1));
  EXPECT_THAT(*tile().header("RateLimit-Policy"), HasSubstr(R"("month";q=100;w=2419200)"));
}

TEST_F(PlansTest, AShortMonthTakesItsLastDayAndSummerTimeMovesMidnight) {
  load(with("quota_tier: Gold, billing_day: 31") + "timezone: Europe/Berlin");
  const auto reset_at = [&](int year, int month, int day) {
    clock->set(utc(year, month, day, 12));
    return tile().header("X-Quota-Reset");
  };
  EXPECT_EQ(reset_at(2027, 2, 27), "2027-02-27T23:00:00Z");
  EXPECT_EQ(reset_at(2027, 2, 28), "2027-03-30T22:00:00Z");
  EXPECT_EQ(reset_at(2027, 4, 29), "2027-04-29T22:00:00Z");
  EXPECT_EQ(reset_at(2027, 10, 1), "2027-10-30T22:00:00Z");
  EXPECT_EQ(reset_at(2027, 10, 31), "2027-11-29T23:00:00Z");
  EXPECT_EQ(reset_at(2028, 2, 28), "2028-02-28T23:00:00Z");
  EXPECT_EQ(billed(2027, 1) + billed(2027, 2) + billed(2028, 1), 3);
}

TEST(BillingPeriods, FollowOneAnotherWithoutAGapInEveryZone) {
  for (const char* const name : {"UTC", "America/Santiago", "Pacific/Kiritimati", "Etc/GMT+12"}) {
    absl::TimeZone zone;
    ASSERT_TRUE(absl::LoadTimeZone(name, &zone));
    const Calendar calendar(zone);
    for (int day = 1; day <= 31; ++day) {
      for (Month month = Month::of(2026, 1); month.year() < 2030; ++month.index) {
        const Period period = calendar.billing_period(month, day);
        ASSERT_EQ(period.end, calendar.billing_period({month.index + 1}, day).start);
        ASSERT_EQ(calendar.billing_month(period.start, day), month) << name << day;
        ASSERT_EQ(calendar.billing_month(period.end - 1, day), month) << name << day;
      }
    }
  }
}

TEST_F(PlansTest, ChangingTheBillingDayLosesNoUnitsAndBillsNoneTwice) {
  std::mt19937 random(17);
  Units served = 0;
  for (int change = 0; change < 60; ++change) {
    load(with("quota_tier: Gold, billing_day: " + std::to_string(1 + random() % 31)));
    for (int i = 0; i < 40; ++i) served += tile().answered ? 0 : 1;
    clock->advance(static_cast<Micros>(random() % 200) * kHour);
  }
  Units total = billed(2026, 11) + billed(2026, 12);
  for (int month = 1; month <= 12; ++month) total += billed(2027, month);
  EXPECT_EQ(total, served);
  EXPECT_LT(served, 60 * 40) << "no change may reset the quota";
}

TEST_F(PlansTest, TopUpsRaiseOneDomainsLimitForOnePeriod) {
  load(with(R"(quota_tier: Gold, billing_day: 17, top_ups: [
      {units: 50, date: 2026-12-28, domain: basemap}, {units: 7, date: 2027-01-16, domain: basemap},
      {units: 1000, date: 2026-12-16, domain: basemap}, {units: 1, date: 2027-01-17, domain: imagery}])"));
  EXPECT_EQ(ortho().header("X-Quota-Limit"), "100");
  int served = 0;
  while (!tile().answered) ++served;
  EXPECT_EQ(served, 157);
  EXPECT_EQ(tile().json()["limit"], 157);
  clock->set(utc(2027, 1, 17));
  EXPECT_EQ(tile().header("X-Quota-Limit"), "100");
  EXPECT_EQ(ortho().header("X-Quota-Limit"), "101");
}

TEST_F(PlansTest, ATopUpRaisesTheLongestQuotaEvenFromNothing) {
  load(with(R"(top_ups: [{units: 3, date: 2026-02-01}], rate_limiting: {quotas: [
      {limit: 9, limit_unit: day}, {limit: 0, limit_unit: year, scope: account}]})"));
  EXPECT_EQ(tile().header("X-Quota-Remaining"), "2");
  EXPECT_EQ(ortho().header("X-Quota-Remaining"), "1");
  clock->set(utc(2027, 1, 1));
  EXPECT_EQ(tile().status, 429);
}

TEST_F(PlansTest, WhatIsMalformedOrAmbiguousIsAnErrorWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"billing_day: 32", "billing_day"},
      {"billing_day: 0", "billing_day"},
      {"expires: soon", "a date or a time"},
      {"top_ups: [{units: 5, date: 2026-12-28}]", "say with `domain`"},
      {"top_ups: [{units: 5, date: 28.12.2026, domain: basemap}]", "a date"},
      {"top_ups: [{units: -5, date: 2026-12-28, domain: basemap}]", "units"},
      {"top_ups: [{units: 5, domain: basemap}]", "has no `date`"},
      {"top_ups: [{units: 5, date: 2026-12-28, domain: moon}]", "unknown domain"}};
  for (const auto& [field, message] : cases) {
    EXPECT_THAT(errors_in(with("quota_tier: Gold, " + field)),
                testing::AllOf(HasSubstr(":7:"), HasSubstr(message)));
  }
  EXPECT_THAT(errors_in(with("top_ups: [{units: 5, date: 2026-12-28}]")), HasSubstr("no quota"));
  EXPECT_THAT(errors_in("cost: {by_status: {503: 1}}"), HasSubstr("status"));
}

TEST_F(PlansTest, AStatusLowersTheBillButNotTheBucket) {
  load(kMapPolicy + "cost: {by_status: {304: 1, 404: 0, 206: 1000}}");
  Units total = 0;
  Units bucket = 0;
  for (const auto& [status, kept] : {std::pair(304, 1), {404, 0}, {206, 64}, {200, 64}}) {
    Admission admission = filter->admit({"GET", "/tiles/3/1/2.png?key=acme-secret"});
    admission.settle({status});
    EXPECT_EQ(billed(2026, 12), total += kept);
    EXPECT_EQ(admission.decision().balances()[0].used, bucket += 64);
    EXPECT_EQ(admission.decision().balances()[1].used, total);
  }
  EXPECT_EQ(get("/.well-known/tilegate").json()["domains"]["imagery"]["cost"]["by_status"]["304"],
            1);
}

}  // namespace
}  // namespace tilegate::http
