// What the history records, on each store that keeps one.

#include <optional>
#include <random>

#include "history/recorded_site.hpp"
#include "tilegate/queue.hpp"

namespace tilegate::history_test {
namespace {

class History : public testing::TestWithParam<std::string> {
 protected:
  std::string url() {
    if (GetParam() == "file") return file_url(folder);
    if (!redis) redis.emplace();
    return redis->url() + "&clock=caller&history=on";
  }

  test::TempDir folder;
  std::optional<testing_support::RedisServer> redis;
  RecordedSite site{url()};
};

TEST_P(History, CountsByDomainAndOutcomeAndLeavesOutAnonymousCallers) {
  site.ask("acme");
  site.ask("acme", {"roads"}, "imagery");
  for (int i = 0; i < 3; ++i) site.ask("Bolt Ltd", {"parcels"});
  site.ask("gone", {"secret"});
  site.ask("");
  site.ask("stranger");
  EXPECT_THAT(
      site.rows("domain,outcome,layer"),
      ElementsAre("Bolt Ltd|map|allowed|parcels|1|7", "Bolt Ltd|map|quota_exhausted|parcels|2|0",
                  "acme|imagery|allowed|roads|1|3", "acme|map|allowed||1|1",
                  "gone|map|unauthenticated||1|0"));
}

TEST_P(History, SplitsAPriceByEachLayersPartAndCountsTheRequestOnce) {
  EXPECT_EQ(site.ask("acme", {"ROADS", "ms:parcels", "rivers", "roads"}).price().quota, 14);
  EXPECT_THAT(site.rows("layer"),
              ElementsAre("acme|parcels|1|7", "acme|rivers|1|1", "acme|roads|1|6"));
  EXPECT_THAT(site.rows("day"), ElementsAre("acme|2026-06-10|1|14"));
}

TEST_P(History, SplitsARequestOfSeveralQueriesAndOneForEveryLayer) {
  MapRequest request(RequestKind::tile);
  request.parts = {MapRequest(Tile{14}), MapRequest(Tile{14}), MapRequest(Tile{14})};
  request.parts[0].layers = {"roads"};
  request.parts[0].repetitions = 10;
  request.parts[1].layers = {"roads", "parcels"};
  request.parts[2].every_layer = true;
  EXPECT_EQ(site.gate.admit({"acme"}, "map", request).price().quota, 50);
  EXPECT_THAT(site.rows("layer"),
              ElementsAre("acme|(all)|1|10", "acme|parcels|1|7", "acme|roads|1|33"));
}

TEST_P(History, RefundsGoToTheLayersAndTheDayOfTheirRequest) {
  site.clock->set(at("2026-06-30T21:59:59Z"));
  Admission failed = site.ask("acme", {"roads", "parcels"});
  Admission cheaper = site.ask("acme", {"roads", "parcels", "roads", "parcels"});
  ASSERT_TRUE(site.history->flush().ok());
  site.clock->set(at("2026-06-30T22:00:01Z"));  // July in Zurich.
  failed.settle({500});
  Result result;
  result.real_cost = 10;
  cheaper.settle(result);
  site.ask("acme", {"roads"});
  EXPECT_THAT(site.rows("day,layer", of_period(2026, 6)),
              ElementsAre("acme|2026-06-30|parcels|2|7", "acme|2026-06-30|roads|2|3"));
  EXPECT_THAT(site.rows("day,layer"), ElementsAre("acme|2026-07-01|roads|1|3"));
}

TEST_P(History, RandomRequestsAndRefundsLeaveNothingUnexplained) {
  std::mt19937 dice(1);
  const std::vector<std::string> names = {"roads", "parcels", "a",
                                          "b",     "all",     std::string(60, 'c')};
  Units served = 0;
  for (int i = 0; i < 300; ++i) {
    std::vector<std::string> layers(dice() % 5);
    for (std::string& layer : layers) layer = names[dice() % names.size()];
    Admission admission = site.ask("acme", layers);
    Result result;
    result.real_cost = static_cast<Units>(dice() % 12);
    admission.settle(result);
    served += admission.price().quota;
    if (i % 50 == 0) admin::require(site.history->flush());
  }
  EXPECT_THAT(site.rows("outcome"), ElementsAre(fmt::format("acme|allowed|300|{}", served)));
  for (const admin::HistoryRow& row : required(site.report("layer")).rows) EXPECT_GT(row.units, 0);
}

TEST_P(History, KeepsAHundredNamesFromClientsAcrossProcessesAndAllThatThePolicyLists) {
  RecordedSite other(url());
  for (int i = 0; i < 140; ++i) (i < 70 ? site : other).ask("acme", {fmt::format("n{:03}", i)});
  ASSERT_TRUE(site.history->flush().ok());
  other.ask("acme", {"roads"});
  other.ask("acme", {"n000"});
  other.ask("Bolt Ltd", {"n139"});
  const std::vector<std::string> rows = other.rows("layer");
  EXPECT_EQ(rows.size(), 103);
  EXPECT_THAT(rows, testing::IsSupersetOf({"acme|(other)|40|40", "acme|n000|2|2", "acme|n099|1|1",
                                           "acme|roads|1|3", "Bolt Ltd|n139|1|1"}));
  other.clock->set(at("2026-07-10T12:00:00Z"));
  other.ask("acme", {"n139"});
  EXPECT_THAT(other.rows("layer"), ElementsAre("acme|n139|1|1"));
}

TEST_P(History, NamesStayText) {
  const std::string odd("a\tb\n\\n\"{é}\xff\0", 13);
  RecordedSite open(url(), "quota_tier: [{name: T, limit: 99, limit_unit: day}]\ndefault_tier: T");
  for (const std::string& layer : {odd, std::string("(unexplained)"), std::string(101, 'x')}) {
    open.ask(odd, {layer});
  }
  admin::HistoryQuery query;
  query.consumer = odd;
  for (const admin::HistoryQuery& each : {query, {}}) {
    EXPECT_THAT(open.rows("layer", each),
                ElementsAre(odd + "|(other)|2|2", fmt::format("{0}|{0}|1|1", odd)));
  }
}

TEST_P(History, WhatWasNeverWrittenIsARowOfItsOwn) {
  site.ask("acme", {"roads"});
  RecordedSite unwritten(url());
  unwritten.ask("acme", {"parcels"});
  EXPECT_THAT(site.rows("day,layer"),
              ElementsAre("acme|2026-06-10|roads|1|3", "acme||(unexplained)|0|7"));
  EXPECT_THAT(site.rows("domain"), ElementsAre("acme|map|1|10"));
  EXPECT_EQ(site.rows("day", of_days("2026-05-20", "2026-06-30")).size(), 2);

  const admin::HistoryReport some_days = required(site.report("day", of_days("2026-06-02", "")));
  EXPECT_EQ(some_days.rows.size(), 1);
  EXPECT_EQ(some_days.unexplained_elsewhere, 7);
  EXPECT_THAT(unwritten.rows("day"), ElementsAre("acme|2026-06-10|2|10"));
}

TEST_P(History, AnAdjustmentIsARowOfItsPeriod) {
  site.ask("acme", {"parcels"});
  ASSERT_TRUE(site.adjust(admin::Action::debit, 100).ok());
  site.clock->set(at("2026-07-03T12:00:00Z"));
  ASSERT_TRUE(site.adjust(admin::Action::credit, 30, Month::of(2026, 6)).ok());
  EXPECT_THAT(site.rows("day,layer", of_days("2026-06-01", "2026-06-30")),
              ElementsAre("acme|2026-06-10|(adjustment)|0|100", "acme|2026-06-10|parcels|1|7",
                          "acme|2026-06-30|(adjustment)|0|-30"));
}

TEST_P(History, SelectsDaysConsumersAndDomains) {
  for (const char* day : {"05-31", "06-01", "06-02", "06-03"}) {
    site.clock->set(at(fmt::format("2026-{}T12:00:00Z", day)));
    site.ask("acme");
    site.ask("Bolt Ltd", {}, "imagery");
  }
  admin::HistoryQuery query = of_days("2026-05-31", "2026-06-01");
  query.consumer = "Bolt Ltd";
  EXPECT_THAT(site.rows("day", query),
              ElementsAre("Bolt Ltd|2026-05-31|1|1", "Bolt Ltd|2026-06-01|1|1"));
  query = of_days("", "2026-06-02");
  query.domain = "map";
  EXPECT_THAT(site.rows("domain", query), ElementsAre("acme|map|2|2"));

  query.consumer = "acne";
  EXPECT_TRUE(absl::IsNotFound(site.report("day", query).status()));
  EXPECT_TRUE(
      admin::is_invalid_option(site.report("day", of_days("2026-06-02", "2026-06-01")).status()));
  EXPECT_THAT(site.report("day", of_days("2025-01-01", "")).status().ToString(), HasSubstr("gone"));
  EXPECT_THAT(site.report("day", of_days("2026-06-04", "")).status().ToString(),
              HasSubstr("begun"));
}

INSTANTIATE_TEST_SUITE_P(On, History, testing::Values("file", "Redis"),
                         [](const auto& store) { return store.param; });

TEST(HistoryOption, IsOffByDefaultAndOnlyForStoresThatLast) {
  const test::TempDir folder;
  const std::string url = "file:" + folder.path("counters") + "?capacity=64&anonymous_capacity=64";
  for (const char* option : {"", "&history=off"}) {
    EXPECT_THAT(UsageHistory::open(*testing_support::must_open(url + option)).status().ToString(),
                HasSubstr("history=on"));
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path("counters.history")));
  EXPECT_THAT(open_store(url + "&history=yes").status().ToString(), HasSubstr("on or off"));
  EXPECT_THAT(open_store("memory:?history=on").status().ToString(), HasSubstr("no option"));
}

class PriceByNameLength final : public CostModel {
  Estimate estimate(const MapRequest& request) const noexcept override {
    Units price = 0;
    for (const std::string_view layer : request.layers) price += static_cast<Units>(layer.size());
    return {{price, price}};
  }
};

TEST(HistoryOfOwnPrices, AsksTheHostsModelForEachLayersPart) {
  const test::TempDir folder;
  RecordedSite site(file_url(folder));
  PolicyDefinition definition = site.gate.policy()->definition();
  definition.defaults.cost_model = std::make_shared<PriceByNameLength>();
  site.gate.replace_policy(required(Policy::build(definition)));
  site.ask("acme", {"ab", "roads"});
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|ab|1|2", "acme|roads|1|5"));
}

TEST(HistoryOfWaits, ACancelledWaitCostsNothing) {
  const test::TempDir folder;
  const RecordedSite site(file_url(folder), R"(
security: [{name: acme, rate_limiting: {rate: 1/minute, burst: 1}}]
max_wait: 2m
)");
  Queue queue({"", false, site.clock});
  site.ask("acme", {"roads"});
  MapRequest request(Tile{14});
  request.layers = {"parcels"};
  queue.admit_or_wait(site.gate, {"acme"}, "map", request, {}, [](Admission) {}).cancel();
  queue.close();
  EXPECT_THAT(site.rows("outcome,layer"),
              ElementsAre("acme|allowed|roads|1|1", "acme|cancelled|parcels|1|0"));
}

}  // namespace
}  // namespace tilegate::history_test
