#include <fmt/format.h>

#include "observe/operated.hpp"

namespace tilegate::test {
namespace {

std::string with_limit(int limit) {
  return fmt::format("security: [{{name: acme, rate_limiting: {{limit: {}, limit_unit: day}}}}]",
                     limit);
}

class ReloadTest : public Operated {
 protected:
  ReloadTest() {
    options.watch_policy = true;
    options.metrics.emplace();
    options.on_reload = [this](const absl::Status& status, const Diagnostics& /*found*/) {
      reports.push_back(status);
    };
  }

  /// Long enough to notice a change and to see it rest.
  void wait_a_second() {
    filter->upkeep();
    clock->advance(kSecond);
    filter->upkeep();
  }

  Units limit() const { return filter->gate().balance({"acme"}, "map").balances()[0].limit; }

  std::vector<absl::Status> reports;
};

TEST_F(ReloadTest, TakesAnEditOnceAndKeepsTheCounters) {
  open(with_limit(10));
  get("acme");
  wait_a_second();
  EXPECT_TRUE(reports.empty());
  write_policy(with_limit(200));
  wait_a_second();
  wait_a_second();
  EXPECT_EQ(limit(), 200);
  EXPECT_EQ(sample(R"(spatial_quota_used{tenant="acme",domain="map"})"), 4);
  EXPECT_EQ(sample(fmt::format(R"(tilegate_policy_info{{version="{}"}})",
                               filter->gate().policy()->version())),
            1);
  EXPECT_THAT(reports, ::testing::ElementsAre(absl::OkStatus()));
}

TEST_F(ReloadTest, WarnsOfABillingDayThatReopensAPeriod) {
  const auto with_day = [](int day) {
    return fmt::format(
        "security: [{{name: acme, id: c17, billing_day: {}, rate_limiting: {{rate: 1, burst: "
        "9999}}}}]",
        day);
  };
  open(with_day(1));
  for (const auto& [day, warnings] : {std::pair(10, 0), {11, 1}, {11, 0}, {1, 0}}) {
    write_policy(with_day(day));
    Diagnostics found;
    ASSERT_TRUE(filter->reload(&found).ok());
    const auto is_it = [](const Diagnostic& each) {
      return each.cause.find("2026-05") != each.cause.npos;
    };
    EXPECT_EQ(std::count_if(found.all().begin(), found.all().end(), is_it), warnings) << day;
  }
}

TEST_F(ReloadTest, WarnsOfABillingDayThatMovesATopUp) {
  const auto policy_with = [](int day, int date, const char* unit) {
    return fmt::format(
        "security: [{{name: acme, billing_day: {}, rate_limiting: {{limit: 600, limit_unit: {}}}, "
        "top_ups: [{{units: 200, date: 2026-06-{:02}}}]}}]",
        day, unit, date);
  };
  struct Edit {
    int day, date;
    const char* unit;
    std::vector<std::string> warned;
  };
  // Today is the 10th.
  open(policy_with(1, 5, "month"));
  for (const Edit& edit : std::vector<Edit>{{3, 5, "month", {}},
                                            {8, 5, "month", {"leaves"}},
                                            {8, 5, "month", {}},
                                            {1, 5, "month", {"moves into"}},
                                            {8, 10, "month", {}},
                                            {1, 5, "year", {}},
                                            {8, 5, "year", {}}}) {
    write_policy(policy_with(edit.day, edit.date, edit.unit));
    Diagnostics found;
    ASSERT_TRUE(filter->reload(&found).ok());
    std::vector<std::string> warned;
    for (const Diagnostic& each : found.all()) {
      for (const char* move : {"leaves", "moves into"}) {
        if (each.cause.find(move) != each.cause.npos) warned.emplace_back(move);
      }
    }
    EXPECT_EQ(warned, edit.warned) << edit.day << ' ' << edit.date << ' ' << edit.unit;
  }
}

TEST_F(ReloadTest, RefusesAPolicyThatNeedsMoreClaimsThanTheStoreTakes) {
  class TwoClaims final : public CounterStore {
    Receipt charge(const Charge& /*charge*/) noexcept override { return {}; }
    void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
                const Refund& /*back*/) noexcept override {}
  };
  const auto open_on_it = [&] {
    return http::Filter::open(policy_path, std::make_shared<TwoClaims>(), options);
  };
  write_policy("anonymous: {together: {rate: 1, burst: 9}}");
  filter = open_on_it().value();
  write_policy("anonymous: {together: {rate: 1, burst: 9}, per_network: {rate: 1, burst: 9}}");
  for (const absl::Status& refused : {filter->reload(), open_on_it().status()}) {
    EXPECT_THAT(refused.ToString(),
                HasSubstr("policy.yaml:1:1: error: a request of an anonymous caller"));
  }
}

TEST_F(ReloadTest, LogsWarningsAndResultsALineAtATime) {
  for (const bool with_warnings : {true, false}) {
    std::vector<std::string> lines;
    options.on_log = [&](LogLevel level, std::string_view line) {
      lines.push_back(level == LogLevel::warning ? "warning" : std::string(line));
    };
    options.log_policy_warnings = with_warnings;
    open("security: [{name: acme}]");
    const std::vector<std::string> warnings = std::exchange(lines, {});
    EXPECT_EQ(warnings.empty(), !with_warnings);

    EXPECT_TRUE(filter->reload().ok());
    std::vector<std::string> expected = warnings;
    expected.emplace_back("Reloaded the policy");
    EXPECT_EQ(std::exchange(lines, {}), expected);

    write_policy("timezone: Atlantis");
    EXPECT_FALSE(filter->reload().ok());
    EXPECT_THAT(lines, ::testing::Contains(HasSubstr("Atlantis")));
    EXPECT_THAT(lines, ::testing::Contains("The old policy stays in force"));
    filter.reset();
  }
}

TEST_F(ReloadTest, DoesNotReadAFileThatIsStillBeingWritten) {
  open(with_limit(10));
  for (const int written : {1, 123, 1234}) {
    write_policy(with_limit(written));
    filter->upkeep();
    clock->advance(kSecond / 4);
    filter->upkeep();
    EXPECT_EQ(limit(), 10);
  }
  wait_a_second();
  EXPECT_EQ(limit(), 1234);
}

TEST_F(ReloadTest, ReportsABadFileOnceAndKeepsTheOldPolicy) {
  open(with_limit(10));
  write_policy(with_limit(-5));
  for (int i = 0; i < 70; ++i) wait_a_second();
  EXPECT_EQ(limit(), 10);
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_THAT(reports[0].ToString(), HasSubstr("policy.yaml:1:"));
  EXPECT_EQ(sample("tilegate_policy_reload_failures_total"), 1);
  EXPECT_EQ(sample("tilegate_policy_last_reload_successful"), 0);

  write_policy(with_limit(300));
  wait_a_second();
  EXPECT_EQ(limit(), 300);
  EXPECT_EQ(sample("tilegate_policy_last_reload_successful"), 1);
}

TEST_F(ReloadTest, TriesAgainWhenTheCauseWasNotInTheFiles) {
  bool broken = false;
  options.load.amend = [&](PolicyDefinition& policy) {
    if (broken) policy.default_tier.value = "Nowhere";
  };
  open(with_limit(10));
  broken = true;
  write_policy(with_limit(200));
  wait_a_second();
  EXPECT_EQ(limit(), 10);
  broken = false;
  clock->advance(30 * kSecond);
  filter->upkeep();
  EXPECT_EQ(limit(), 200);
}

TEST_F(ReloadTest, FollowsAConfigMapsSwapOfALink) {
  const fs::path root = folder.path("");
  const auto publish = [&](const std::string& revision, int limit) {
    fs::create_directory(root / revision);
    std::ofstream(root / revision / "policy.yaml") << with_limit(limit) << kMapDomain;
    fs::last_write_time(root / revision / "policy.yaml", {});
    fs::create_directory_symlink(revision, root / "..data_tmp");
    fs::rename(root / "..data_tmp", root / "..data");
  };
  publish("..1", 10);
  fs::create_symlink("..data/policy.yaml", policy_path);
  filter = open_another();
  publish("..2", 20);
  fs::remove_all(root / "..1");
  wait_a_second();
  EXPECT_EQ(limit(), 20);
}

TEST_F(ReloadTest, WatchesIncludedFilesEvenWhileTheyAreMissing) {
  std::ofstream(folder.path("consumers.yaml")) << with_limit(10);
  open("include: consumers.yaml");
  fs::remove(folder.path("consumers.yaml"));
  wait_a_second();
  EXPECT_EQ(limit(), 10);
  std::ofstream(folder.path("consumers.yaml")) << with_limit(200);
  wait_a_second();
  EXPECT_EQ(limit(), 200);
  EXPECT_EQ(reports.size(), 2U);
}

TEST_F(ReloadTest, FindsARelativePathAfterTheHostChangesItsDirectory) {
  write_policy(with_limit(10));
  EXPECT_TRUE(succeeds(start_child([&] {
    fs::current_path(folder.path(""));
    filter = *http::Filter::open("policy.yaml", "memory:", options);
    fs::current_path("/");
    write_policy(with_limit(200));
    wait_a_second();
    return limit() == 200;
  })));
}

TEST_F(ReloadTest, WatchesInEachWorkerAndStartsNoThreadInTheirParent) {
  options.start_threads = true;
  options.gate.clock = nullptr;
  const auto threads = thread_count();
  open(with_limit(10));
  std::array<pid_t, 2> workers{};
  for (pid_t& worker : workers) {
    worker = start_child([&] {
      get("acme");
      const bool reloaded = eventually([&] { return limit() == 200; });
      filter.reset();
      return reloaded;
    });
  }
  write_policy(with_limit(200));
  for (const pid_t worker : workers) EXPECT_TRUE(succeeds(worker));
  EXPECT_EQ(thread_count(), threads);
  EXPECT_EQ(limit(), 10);
}

TEST_F(ReloadTest, StartsOnTheLastGoodPolicyIfAskedTo) {
  options.audit = {audit};
  open(with_limit(10));
  write_policy(with_limit(-5));
  EXPECT_FALSE(http::Filter::open(policy_path, "memory:", options).ok());

  options.fall_back_to_last_policy = true;
  filter = open_another();
  EXPECT_EQ(limit(), 10);
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_FALSE(reports[0].ok());
  EXPECT_EQ(sample("tilegate_policy_last_reload_successful"), 0);

  fs::remove_all(audit);
  EXPECT_THAT(http::Filter::open(policy_path, "memory:", options).status().ToString(),
              HasSubstr("policy.yaml:1:"));
}

}  // namespace
}  // namespace tilegate::test
