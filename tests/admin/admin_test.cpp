// The operations of src/admin, called as a library.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "admin/adjust.hpp"
#include "admin/doctor.hpp"
#include "admin/error.hpp"
#include "admin/recorded_policy.hpp"
#include "admin/refusal_summary.hpp"
#include "admin/replay.hpp"
#include "admin/usage.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/gate.hpp"
#include "tilegate/observe/audit_log.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::admin {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr Micros kNoon = 1'781'092'800 * kSecond;  // 2026-06-10T12:00:00Z
constexpr const char* kPolicy = R"(
quota_tier: [{name: Small, limit: 10, limit_unit: month}]
security: [{name: acme, quota_tier: Small}]
domains: [{name: map, channels: [{name: tiles, url_path: "/{z}/{x}/{y}.png"}]}]
)";

class AdminTest : public ::testing::Test {
 protected:
  /// Asks for tiles that cost 4 each, and returns how many are served.
  int serve(int tiles) {
    GateOptions options = {clock};
    options.observers = {required(AuditLog::open({audit}))};
    const Gate gate(policy, store, options);
    int served = 0;
    for (int i = 0; i < tiles; ++i)
      served += gate.admit({"acme"}, "map", Tile{14}).allowed() ? 1 : 0;
    return served;
  }

  AdjustOptions change(Action action, Units units) const {
    AdjustOptions options;
    options.action = action;
    options.units = units;
    options.consumer = "acme";
    options.audit = audit;
    options.reason = "an outage";
    options.by = "alice";
    return options;
  }

  absl::StatusOr<Adjustment> apply(const AdjustOptions& options) {
    return catch_errors([&] { return adjust(policy, *store, options, clock->now()); });
  }

  /// The bill and the quota's use.
  std::vector<Units> used() {
    const UsageRow row = report_usage(policy, *store, {}, clock->now()).rows.at(0);
    return {row.metered, row.quotas.at(0).used};
  }

  test::TempDir folder;
  std::string audit = folder.path("audit");
  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(kNoon);
  std::shared_ptr<const Policy> policy = required(parse_policy(kPolicy));
  std::shared_ptr<CounterStore> store = std::make_shared<MemoryStore>();
};

TEST_F(AdminTest, UsageShowsCreditsDebitsAndResets) {
  ASSERT_EQ(serve(2), 2);
  EXPECT_EQ(used(), (std::vector<Units>{8, 8}));

  const Adjustment credit = required(apply(change(Action::credit, 3)));
  EXPECT_TRUE(credit.confirmed);
  EXPECT_TRUE(credit.recorded.ok());
  EXPECT_EQ(credit.record.value("by", ""), "alice");
  EXPECT_EQ(used(), (std::vector<Units>{5, 5}));

  EXPECT_TRUE(required(apply(change(Action::debit, 20))).confirmed);
  EXPECT_EQ(used(), (std::vector<Units>{25, 25}));
  EXPECT_TRUE(required(apply(change(Action::reset, 0))).confirmed);
  EXPECT_EQ(used(), (std::vector<Units>{25, 0}));
}

TEST_F(AdminTest, ACreditForAnEarlierMonthLeavesTheQuota) {
  ASSERT_EQ(serve(1), 1);
  clock->advance(30 * kDay);
  ASSERT_EQ(serve(2), 2);
  AdjustOptions options = change(Action::credit, 3);
  options.period = Month::of(2026, 6);
  EXPECT_TRUE(required(apply(options)).confirmed);

  UsageQuery june;
  june.period = options.period;
  EXPECT_EQ(report_usage(policy, *store, june, clock->now()).rows.at(0).metered, 1);
  EXPECT_EQ(used(), (std::vector<Units>{8, 8}));
}

TEST_F(AdminTest, AMistakeIsAStatusAndChangesNothing) {
  ASSERT_EQ(serve(1), 1);
  EXPECT_TRUE(absl::IsOutOfRange(apply(change(Action::credit, 5)).status()));
  for (const Units units : {Units{0}, Units{-1}, kMaxUnits + 1}) {
    EXPECT_TRUE(is_invalid_option(apply(change(Action::debit, units)).status())) << units;
  }
  AdjustOptions options = change(Action::debit, 1);
  options.domain = "mop";
  EXPECT_EQ(apply(options).status().message(), "domain must be one of map");
  UsageQuery query;
  query.consumer = "acne";
  const auto report =
      catch_errors([&] { return report_usage(policy, *store, query, clock->now()); });
  EXPECT_TRUE(absl::IsNotFound(report.status()));
  EXPECT_EQ(used(), (std::vector<Units>{4, 4}));
}

TEST_F(AdminTest, FindsARefusalAndDecidesItAgain) {
  ASSERT_EQ(serve(3), 2);
  RefusalQuery query;
  query.audit = audit;
  query.consumer = "acme";
  EXPECT_TRUE(absl::IsInvalidArgument(catch_errors([&] { return find_refusals(query); }).status()));
  query.at = kNoon + kDay;
  EXPECT_TRUE(find_refusals(query).refusals.empty());
  query.at = kNoon;
  std::vector<FoundRefusal> refusals = find_refusals(query).refusals;
  ASSERT_EQ(refusals.size(), 1U);

  refusals.resize(3, FoundRefusal(refusals[0]));
  refusals[1].record.erase("balances");
  refusals[2].record["cost"] = 1e99;
  Replayer replayer(audit);
  const auto replay = [&](std::size_t i) {
    return catch_errors([&] { return replayer.replay(refusals.at(i)); });
  };
  const Replay first = required(replay(0));
  EXPECT_TRUE(first.agrees);
  EXPECT_THAT(first.explanation, Contains(HasSubstr("quota of 10 a month had 2 left")));
  EXPECT_EQ(first.limits, std::vector<std::string>{"10 per month"});
  EXPECT_THAT(replay(1).status().ToString(), HasSubstr("malformed"));
  EXPECT_THAT(replay(2).status().ToString(), HasSubstr("malformed"));
}

TEST_F(AdminTest, ARecordWithANegativeCountIsUnreadable) {
  ASSERT_EQ(serve(3), 2);
  std::ofstream(audit + "/tenants/acme/2026-06-10.jsonl", std::ios::app)
      << R"({"format":1,"event":"refusal","time":"2026-06-10T12:00:01Z","consumer":"acme",)"
      << R"("outcome":"disallowed","count":-1})" << '\n';
  const RefusalDay day = summarize_refusals({audit, "acme", absl::CivilDay(2026, 6, 10)});
  EXPECT_EQ(day.count, 1U);
  EXPECT_EQ(day.unreadable_lines, 1U);
}

TEST_F(AdminTest, LoadsAPolicyWithKindOtherByTheVersionOfTheFirstRelease) {
  const std::string version = "20aeb3424f0f5748";
  const auto load_with = [&](const std::string& kind) {
    std::filesystem::create_directories(audit + "/policies");
    std::ofstream(audit + "/policies/" + version + ".json")
        << R"({"channel_rest": [{"name": "c", "url_path": "/{z}/{x}/{y}", "kind": ")" << kind
        << R"("}]})";
    return catch_errors([&] { return load_recorded_policy(audit, version); });
  };
  EXPECT_NE(required(load_with("other"))->version(), version);
  EXPECT_THAT(std::string(load_with("write").status().message()), HasSubstr("has been altered"));
}

TEST_F(AdminTest, DoctorReportsFailuresAsFindings) {
  const std::vector<HealthFinding> findings = diagnose({"file:" + folder.path("typo"), "", policy});
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].check, "reachable");
  EXPECT_EQ(findings[0].health, Health::failure);
  EXPECT_EQ(findings[1].detail, "version " + policy->version());
}

}  // namespace
}  // namespace tilegate::admin
