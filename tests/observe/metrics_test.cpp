#include <fmt/format.h>

#include "observe/operated.hpp"

namespace tilegate::test {
namespace {

constexpr const char* kAcmeMonthly =
    "security: [{name: acme, rate_limiting: {limit: 10, limit_unit: month}}]";
constexpr const char* kAcmeAllowed =
    R"(tilegate_decisions_total{tenant="acme",domain="map",outcome="allowed"})";

class MetricsTest : public Operated {
 protected:
  MetricsTest() { options.metrics.emplace(); }
};

TEST_F(MetricsTest, ShowsAQuotaAsTheStoreHasIt) {
  open(kAcmeMonthly);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map"})"), 0);
  get("acme");
  get("acme").settle({500});
  get("acme", "/18/1/2.png");
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map"})"), 5);
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="acme",domain="map"})"), 10);
  EXPECT_EQ(sample(R"(spatial_quota_period_start{tenant="acme",domain="map"})"), 1'780'272'000);
  EXPECT_EQ(sample(R"(spatial_quota_period_end{tenant="acme",domain="map"})"), 1'782'864'000);
  EXPECT_EQ(sample("tilegate_store_up"), 1);
  clock->advance(30 * kDay);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map"})"), 0);
}

TEST_F(MetricsTest, CountsOutcomesAndUnitsByZoom) {
  open(kAcmeMonthly);
  get("acme");
  get("acme").settle({500});
  get("acme", "/wms?REQUEST=GetMap&WIDTH=256&HEIGHT=256&SRS=EPSG:3857&BBOX=0,0,611,611");
  get("acme", "/wms?REQUEST=GetCapabilities");
  get("acme");
  get("");
  const auto units = [&](const char* kind, const char* zoom) {
    return sample(fmt::format(R"(tilegate_{}_units_total{{tenant="acme",domain="map",zoom="{}"}})",
                              kind, zoom));
  };
  EXPECT_EQ(units("charged", "14"), 8);
  EXPECT_EQ(units("refunded", "14"), 4);
  EXPECT_EQ(units("charged", "16"), 2);
  EXPECT_EQ(units("refunded", "16"), 0);
  EXPECT_EQ(units("charged", "none"), 1);
  EXPECT_EQ(sample(kAcmeAllowed), 4);
  EXPECT_EQ(
      sample(R"(tilegate_decisions_total{tenant="acme",domain="map",outcome="quota_exhausted"})"),
      1);
  EXPECT_EQ(
      sample(
          R"x(tilegate_decisions_total{tenant="(anonymous)",domain="map",outcome="unauthenticated"})x"),
      1);
  EXPECT_EQ(sample("tilegate_store_latency_seconds_count"), 5);
  EXPECT_THAT(*filter->metrics(), Not(HasSubstr("192.0.2")));
}

TEST_F(MetricsTest, CountsWouldBeRefusals) {
  open(std::string(kAcmeMonthly) + "\nenforce_percent: 0");
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(get("acme").answered());
  EXPECT_EQ(
      sample(
          R"(tilegate_unenforced_refusals_total{tenant="acme",domain="map",outcome="quota_exhausted"})"),
      3);
}

TEST_F(MetricsTest, TellsSeveralQuotasApart) {
  open(R"(security:
  - name: acme
    id: "17"
    rate_limiting:
      quotas: [{limit: 50, limit_unit: day}, {limit: 90, limit_unit: month}, {limit: 900, limit_unit: year, scope: account}]
  - name: bolt
    rate_limiting:
      - {name: office, cidr_list: [192.0.2.0/24], limit: 70, limit_unit: day}
      - {limit: 7, limit_unit: day})");
  get("acme");
  get("bolt");
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="acme",domain="map",quota="day"})"), 50);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map",quota="month"})"), 4);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="*"})"), 4);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="bolt",domain="map",quota="office/all-day/day"})"),
            4);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="bolt",domain="map",quota="default/all-day/day"})"),
            0);
}

TEST_F(MetricsTest, ReadsAnUnlistedTenantUnderTheTierThatItsHostPassed) {
  open(R"(default_tier: Free
quota_tier: [{name: Free, limit: 10, limit_unit: day}, {name: Gold, limit: 99, limit_unit: day}])");
  get("plain");
  EXPECT_FALSE(filter->admit({"GET", "/14/1/2.png", {}, {}, {}, "rich", "Gold"}).answered());
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="plain",domain="map"})"), 10);
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="rich",domain="map"})"), 99);
}

TEST_F(MetricsTest, BoundsTenantsAndKeepsRoomForThoseListed) {
  options.metrics->capacity = 8;
  open(
      "default_tier: Free\nquota_tier: [{name: Free, limit: 10, limit_unit: day}]\nsecurity: "
      "[{name: acme}]");
  for (int i = 0; i < 100; ++i) get(fmt::format("stranger {}", i));
  get("acme");
  EXPECT_EQ(
      sample(R"x(tilegate_decisions_total{tenant="(other)",domain="map",outcome="allowed"})x"), 94);
  EXPECT_EQ(sample(kAcmeAllowed), 1);
}

TEST_F(MetricsTest, KeepsNamesText) {
  open("default_tier: Free\nquota_tier: [{name: Free, limit: 10, limit_unit: day}]");
  get("a\"} 1\n\\");
  get("Zürich");
  get("\xff");
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="a\"} 1\n\\",domain="map"})"), 4);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="Zürich",domain="map"})"), 4);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="%FF",domain="map"})"), 4);
}

TEST_F(MetricsTest, TotalsForkedWorkers) {
  open("security: [{name: acme}]");
  std::array<pid_t, 3> workers{};
  for (pid_t& worker : workers) {
    worker = start_child([&] {
      for (int i = 0; i < 2000; ++i) get("acme");
      return true;
    });
  }
  for (const pid_t worker : workers) EXPECT_TRUE(succeeds(worker));
  EXPECT_EQ(sample(kAcmeAllowed), 6000);
}

TEST_F(MetricsTest, TotalsProcessesThatEachOpenTheFile) {
  options.metrics->file = folder.path("metrics");
  write_policy("security: [{name: acme}]");
  std::array<pid_t, 8> requests{};
  for (pid_t& request : requests) {
    ++options.metrics->capacity;
    request = start_child([&] {
      filter = open_another();
      return !get("acme").answered();
    });
  }
  for (const pid_t request : requests) EXPECT_TRUE(succeeds(request));
  filter = open_another();
  EXPECT_EQ(sample(kAcmeAllowed), 8);
}

TEST_F(MetricsTest, ShowTheBillingPeriodTheTopUpsAndWhatIsAboutToExpire) {
  open(R"(security:
  - name: acme
    rate_limiting: {limit: 10, limit_unit: month}
    billing_day: 11
    expires: 2026-06-12
    top_ups: [{units: 5, date: 2026-05-11}]
    keys:
      - {name: site, expires: 2026-06-11, sha256: 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff})");
  get("acme");
  constexpr double kMidnight = 1'781'136'000;
  const std::string of_key = R"(tilegate_expiry_timestamp_seconds{tenant="acme",key="site"})";
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="acme",domain="map"})"), 15);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map"})"), 4);
  EXPECT_EQ(sample(R"(spatial_quota_period_end{tenant="acme",domain="map"})"), kMidnight);
  EXPECT_EQ(sample(of_key), kMidnight);
  clock->advance(kDay);
  EXPECT_EQ(sample(R"(spatial_quota_limit{tenant="acme",domain="map"})"), 10);
  EXPECT_EQ(sample(of_key), -1);
  EXPECT_EQ(sample(R"(tilegate_expiry_timestamp_seconds{tenant="acme",key=""})"),
            kMidnight + 86'400);
}

TEST_F(MetricsTest, LeavesAnotherFileAlone) {
  write_policy(kAcmeMonthly);
  const std::string before = contents(policy_path);
  EXPECT_THAT(Metrics::open({policy_path}).status().ToString(), HasSubstr("is no metrics file"));
  EXPECT_EQ(contents(policy_path), before);
  EXPECT_THAT(Metrics::open({folder.path("no/such")}).status().ToString(),
              HasSubstr("No such file"));
  EXPECT_FALSE(Metrics::open({"", 0}).ok());
}

TEST_F(MetricsTest, AreOnlyThereIfAskedFor) {
  options.metrics.reset();
  open(kAcmeMonthly);
  EXPECT_THAT(filter->metrics().status().ToString(), HasSubstr("without metrics"));
}

/// Takes 3 ms to say that it is down.
class SlowDeadStore final : public CounterStore {
 public:
  explicit SlowDeadStore(FakeClock& clock) : clock_(clock) {}

  Receipt charge(const Charge& /*charge*/) noexcept override {
    clock_.advance(3000);
    Receipt receipt(ChargeStatus::unavailable);
    receipt.deferred = keeps_a_journal;
    return receipt;
  }
  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {}
  StoreActivity activity() const noexcept override { return reported; }

  StoreActivity reported;
  bool keeps_a_journal = false;

 private:
  FakeClock& clock_;
};

class OutageMetricsTest : public Operated {
 protected:
  /// As one process has them.
  struct Worker {
    std::shared_ptr<Metrics> metrics;
    std::shared_ptr<SlowDeadStore> store;
    std::unique_ptr<Gate> gate;
  };

  Worker start_worker() {
    Worker worker = {
        *Metrics::open({folder.path("metrics")}), std::make_shared<SlowDeadStore>(*clock), {}};
    worker.gate = std::make_unique<Gate>(*parse_policy(std::string(kAcmeMonthly) + kMapDomain),
                                         worker.store, GateOptions{clock, {worker.metrics}});
    return worker;
  }

  static std::string scrape(const Worker& worker) { return *worker.metrics->text(*worker.gate); }
};

TEST_F(OutageMetricsTest, ShowsTheOutageAndInventsNoQuota) {
  const Worker worker = start_worker();
  worker.gate->admit({"acme"}, "map", Tile{14});
  worker.gate->admit({"acme"}, "map", RequestKind::write, [](Admission) {});
  const std::string text = *worker.metrics->text(*worker.gate);
  for (const char* line : {R"(tilegate_degraded_decisions_total{domain="map",mode="open"} 1)",
                           R"(tilegate_degraded_decisions_total{domain="map",mode="closed"} 1)",
                           R"(tilegate_degraded_decisions_total{domain="map",mode="local"} 0)",
                           R"(_bucket{le="0.0025"} 0)", R"(_bucket{le="0.005"} 2)",
                           "tilegate_store_errors_total 2", "tilegate_store_up 0"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  EXPECT_THAT(text, Not(HasSubstr("spatial_quota")));
}

TEST_F(OutageMetricsTest, TotalsActivityAndCountsAsLostWhatAProcessLeavesUnbilled) {
  const Worker scraped = start_worker();
  Worker other = start_worker();
  scraped.store->reported.lost_units = 1;
  scraped.store->reported.journal_units = 10;
  other.store->reported.lost_units = 2;
  other.store->reported.journal_units = 20;
  other.metrics->sample(*other.gate);
  other.metrics->sample(*other.gate);
  clock->advance(kMinute);
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 30\n"));
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_lost_units_total 3\n"));
  other = {};
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 10\n"));
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_lost_units_total 23\n"));
}

TEST_F(OutageMetricsTest, SharedJournalIsCountedOnceAndOutlivesAProcess) {
  const Worker scraped = start_worker();
  Worker other = start_worker();
  scraped.store->reported.journal_units = 10;
  scraped.store->reported.journal_is_shared = true;
  other.store->reported = scraped.store->reported;
  other.metrics->sample(*other.gate);
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 10\n"));
  other = {};
  scraped.store->reported.journal_units = 0;
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 0\n"));
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_lost_units_total 0\n"));
}

TEST_F(OutageMetricsTest, KilledProcessIsOwnedUpToAsFarAsItsLastRequest) {
  const Worker scraped = start_worker();
  EXPECT_FALSE(succeeds(start_child([&] {
    const Worker killed = start_worker();
    killed.store->keeps_a_journal = true;
    killed.store->reported.journal_units = 20;
    killed.metrics->sample(*killed.gate);
    killed.gate->admit({"acme"}, "map", Tile{14});
    return raise(SIGKILL) == 0;
  })));
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 24\n"));
  clock->advance(5 * kSecond);
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_journal_units 0\n"));
  EXPECT_THAT(scrape(scraped), HasSubstr("\ntilegate_store_unknown_units_total 24\n"));
}

TEST_F(OutageMetricsTest, WhatAStoreWithoutAJournalMissesIsLost) {
  const Worker worker = start_worker();
  worker.gate->admit({"acme"}, "map", Tile{14});
  EXPECT_THAT(scrape(worker), HasSubstr("\ntilegate_journal_lost_units_total 4\n"));
}

TEST_F(OutageMetricsTest, FullMemoryStoreCountsAndLogsWhatItCannotBill) {
  std::string log;
  options.metrics = MetricsOptions{};
  options.on_log = [&](LogLevel /*level*/, std::string_view line) { (log += line) += '\n'; };
  options.log_policy_warnings = false;
  write_policy(kAcmeMonthly);
  filter = open_another("memory:?capacity=1");
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(get("acme").answered());
    filter->upkeep();
  }
  EXPECT_EQ(sample("tilegate_journal_lost_units_total"), 12);
  filter.reset();
  EXPECT_THAT(log,
              testing::MatchesRegex("The memory store is full[^\n]*\nDecisions are degraded[^\n]*\n"
                                    "[^\n]* lost[^\n]*: 4;[^\n]*\n[^\n]* lost[^\n]*: 8;[^\n]*\n"));
}

TEST_F(OutageMetricsTest, FileOfAnEarlierReleaseIsReplaced) {
  folder.write("metrics", std::string("tilegate metrics 1\n\0\1\0\0\0", 24));
  EXPECT_THAT(scrape(start_worker()), HasSubstr("\ntilegate_journal_units 0\n"));
}

}  // namespace
}  // namespace tilegate::test
