// Reports and adjustments for consumers with keys, billing days and top-ups.

#include "admin/usage.hpp"
#include "admin/usage_format.hpp"
#include "history/recorded_site.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::history_test {
namespace {

std::string plan_with(const std::string& terms) {
  return fmt::format(R"(
security:
  - {{name: acme, rate_limiting: {{limit: 10, limit_unit: month}}, {}}}
  - {{name: bolt, rate_limiting: {{limit: 10, limit_unit: month}}}}
cost: {{zoom_weights: flat, by_status: {{404: 0}}}}
domains: [{{name: map, channels: [{{name: tiles, url_path: "/{{z}}/{{x}}/{{y}}"}}]}}]
)",
                     terms);
}

class Plans : public testing::Test {
 protected:
  void deploy(const std::string& terms) {
    site.gate.replace_policy(required(parse_policy(plan_with(terms))));
  }

  void use(const std::string& time, int units, const char* consumer = "acme") {
    site.clock->set(at(time));
    for (int i = 0; i < units; ++i) ASSERT_TRUE(site.ask(consumer).allowed());
  }

  /// Each row as `consumer period bill used/limit start end`.
  std::vector<std::string> usage(std::optional<Month> period = {}) const {
    const auto day = [](UnixSeconds time) {
      return absl::FormatTime("%m-%d", absl::FromUnixSeconds(time), absl::UTCTimeZone());
    };
    std::vector<std::string> texts;
    for (const admin::UsageRow& row : admin::report_usage(site.gate.policy(), *site.store,
                                                          {period, "", "", ""}, site.clock->now())
                                          .rows) {
      const admin::QuotaUse& use = row.quotas.at(0);
      texts.push_back(fmt::format("{} {} {} {}/{} {} {}", row.consumer,
                                  admin::month_text(row.month), row.metered, use.used,
                                  use.quota.limit, day(use.period.start), day(use.period.end)));
    }
    return texts;
  }

  /// Returns the status that the client gets, if the server's own is `status`.
  int get(const char* key, int status = 200) {
    const std::array<http::Field, 1> headers = {{{"X-Api-Key", key}}};
    const http::Filter filter(std::shared_ptr<Gate>(std::shared_ptr<void>(), &site.gate));
    http::Admission admission = filter.admit({"GET", "/14/0/0", headers});
    if (admission.answered()) return admission.status();
    admission.settle({status});
    return status;
  }

  static std::string key_entry(const std::string& name, const std::string& settings) {
    return fmt::format("{{name: {}, sha256: '{:02x}', {}}},", name,
                       fmt::join(digest_api_key(name), ""), settings);
  }

  test::TempDir folder;
  RecordedSite site{file_url(folder), plan_with("billing_day: 17")};
};

TEST_F(Plans, UsageShowsEachConsumersOwnPeriodWithItsTopUps) {
  deploy("billing_day: 17, top_ups: [{units: 5, date: 2026-06-02}]");
  use("2026-05-16T23:59:59Z", 1);
  use("2026-06-10T12:00:00Z", 12);
  use("2026-06-10T12:00:00Z", 3, "bolt");
  EXPECT_THAT(usage(),
              ElementsAre("acme 2026-05 12 12/15 05-17 06-17", "bolt 2026-06 3 3/10 06-01 07-01"));
  use("2026-06-17T00:00:00Z", 2);
  EXPECT_EQ(usage().at(0), "acme 2026-06 2 2/10 06-17 07-17");
  EXPECT_THAT(usage(Month::of(2026, 5)),
              ElementsAre("acme 2026-05 12 12/15 05-17 06-17", "bolt 2026-05 0 0/10 05-01 06-01"));
  EXPECT_EQ(usage(Month::of(2026, 4)).at(0), "acme 2026-04 1 1/10 04-17 05-17");
}

TEST_F(Plans, APeriodEndsOnTheLastDayOfAShortMonth) {
  deploy("billing_day: 31");
  use("2028-02-28T12:00:00Z", 1);
  EXPECT_EQ(usage().at(0), "acme 2028-01 1 1/10 01-31 02-29");
}

TEST_F(Plans, ANewBillingDayLeavesACountItsEndAndEveryUnitInOnePeriod) {
  use("2026-06-10T12:00:00Z", 4);
  deploy("billing_day: 5");
  use("2026-06-11T12:00:00Z", 2);
  EXPECT_EQ(usage().at(0), "acme 2026-06 2 6/10 05-17 06-17");
  EXPECT_THAT(site.rows("day", of_period(2026, 5)), ElementsAre("acme|2026-06-10|4|4"));
  EXPECT_THAT(site.rows("day"), ElementsAre("acme|2026-06-11|2|2"));
  EXPECT_THAT(site.rows("day", of_days("2026-06-09", "")),
              ElementsAre("acme|2026-06-10|4|4", "acme|2026-06-11|2|2"));
}

TEST_F(Plans, AnAdjustmentGoesToThePresentPeriodAndShowsTheRaisedLimit) {
  deploy("billing_day: 17, top_ups: [{units: 5, date: 2026-06-02}]");
  use("2026-06-10T12:00:00Z", 12);
  const admin::Adjustment credit = required(site.adjust(admin::Action::credit, 7));
  EXPECT_EQ(credit.record["period"], "2026-05");
  EXPECT_EQ(credit.record["counters"][1]["limit"], 15);
  EXPECT_EQ(usage().at(0), "acme 2026-05 5 5/15 05-17 06-17");
  EXPECT_THAT(site.adjust(admin::Action::debit, 1, Month::of(2026, 6)).status().ToString(),
              HasSubstr("has not begun"));

  use("2026-06-20T12:00:00Z", 1);
  ASSERT_TRUE(site.adjust(admin::Action::debit, 2, Month::of(2026, 5)).ok());
  EXPECT_EQ(usage().at(0), "acme 2026-06 1 1/10 06-17 07-17");
  EXPECT_THAT(site.rows("day,outcome", of_days("2026-05-17", "2026-06-16")),
              ElementsAre("acme|2026-06-10|(adjustment)|0|-7", "acme|2026-06-10|allowed|12|12",
                          "acme|2026-06-16|(adjustment)|0|2"));
}

TEST_F(Plans, TheHistoryNamesKeysAndFollowsPricesByStatus) {
  deploy("billing_day: 17, keys: [" + key_entry("web", "is_active: true") +
         key_entry("old", "expires: 2026-06-01") + "]");
  EXPECT_THAT((std::vector{get("web"), get("web", 404), get("old")}), ElementsAre(200, 404, 401));
  site.ask("acme");
  EXPECT_THAT(
      site.rows("key,outcome", of_period(2026, 5)),
      ElementsAre("acme||allowed|1|1", "acme|old|unauthenticated|1|0", "acme|web|allowed|2|1"));
}

TEST_F(Plans, UsageListsTheCountersOfKeysThatHaveLimits) {
  deploy("keys: [" + key_entry("plain", "origins: [none]") + ", " +
         key_entry("web", "rate_limiting: {rate: 1, burst: 7, limit: 5, limit_unit: day}") + "]");
  EXPECT_THAT((std::vector{get("plain"), get("web"), get("web")}), ElementsAre(200, 200, 200));
  const admin::UsageReport report =
      admin::report_usage(site.gate.policy(), *site.store, {}, site.clock->now());
  const admin::Json row = admin::usage_json(report.rows.at(0), report);
  EXPECT_EQ(row.at("used"), 3);
  ASSERT_EQ(row.at("keys").size(), 1U);
  const admin::Json& key = row.at("keys").at(0);
  EXPECT_EQ(key.at("name"), "web");
  EXPECT_EQ(key.at("quotas").at(0).at("used"), 2);
  EXPECT_EQ(key.at("buckets").at(0).at("tokens"), 5);
}

TEST_F(Plans, AResetGivesBackAKeysOwnLimits) {
  deploy("billing_day: 17, keys: [" +
         key_entry("web", "rate_limiting: {limit: 1, limit_unit: month}") + "]");
  EXPECT_THAT((std::vector{get("web"), get("web")}), ElementsAre(200, 429));
  EXPECT_TRUE(required(site.adjust(admin::Action::reset, 0)).confirmed);
  EXPECT_EQ(get("web"), 200);
}

TEST_F(Plans, ABillHasNoLimitWhereARuleForSomeOriginsAddsToIt) {
  site.gate.replace_policy(required(parse_policy(R"(
security:
  - name: acme
    rate_limiting: [{name: web, origins: [acme.example], limit: 10, limit_unit: month}, {name: rest}]
domains: [{name: map}]
)")));
  use("2026-06-10T12:00:00Z", 12);
  const admin::UsageQuery query = {Month::of(2026, 6), "", "", ""};
  EXPECT_THAT(admin::report_usage(site.gate.policy(), *site.store, query, site.clock->now())
                  .rows.at(0)
                  .quotas,
              IsEmpty());
}

}  // namespace
}  // namespace tilegate::history_test
