// What the audit trail says of closed months and past days.

#include <filesystem>
#include <fstream>
#include <optional>

#include "admin/refusal_summary.hpp"
#include "admin/usage.hpp"
#include "history/recorded_site.hpp"
#include "observe/audit_folder.hpp"
#include "tilegate/observe/audit_log.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::history_test {
namespace {

class LookingBack : public testing::Test {
 protected:
  /// Puts a policy in force at this time. `consumers` are the entries of `security`.
  void deploy(const std::string& time, const std::string& consumers) {
    clock->set(at(time));
    policy = required(parse_policy("timezone: Europe/Zurich\nsecurity: [" + consumers + "]"));
    admin::require(required(detail::AuditFolder::open(audit)).record_policy(*policy, at(time)));
    gate.emplace(policy, store, GateOptions{clock, {std::make_shared<Refusals>(log)}});
  }

  void ask(const std::string& time, int count, const char* consumer = "acme") {
    clock->set(at(time));
    for (int i = 0; i < count; ++i) gate->admit({consumer}, "", Tile{14});
    admin::require(log->flush());
  }

  /// Each row as `consumer used/limit`.
  std::vector<std::string> closed(int month, const std::string& consumer = "") {
    const admin::UsageQuery query = {Month::of(2026, month), consumer, "", ""};
    std::vector<std::string> texts;
    for (const admin::UsageRow& row :
         report_usage_with_historic_limits(*policy, *store, query, audit, clock->now()).rows) {
      texts.push_back(fmt::format("{} {}/{}", row.consumer, row.metered,
                                  row.quotas.empty() ? 0 : row.quotas[0].quota.limit));
    }
    return texts;
  }

  /// Each run as `from-to count limit`.
  std::vector<std::string> refusals(const std::string& date, const std::string& consumer = "acme") {
    const admin::RefusalDay day =
        admin::summarize_refusals({audit, consumer, admin::parse_day(date).value()});
    const auto time = [&](Micros when) {
      return absl::FormatTime("%H:%M", absl::FromUnixMicros(when), day.zone);
    };
    std::vector<std::string> texts;
    texts.reserve(day.runs.size());
    for (const admin::RefusalRun& run : day.runs) {
      texts.push_back(
          fmt::format("{}-{} {} {}", time(run.first), time(run.last), run.count, run.cause));
    }
    return texts;
  }

  /// The audit log would date a change of policy by the system's clock.
  struct Refusals final : Observer {
    explicit Refusals(std::shared_ptr<AuditLog> target) : log(std::move(target)) {}
    void on_refusal(const Decision& decision, const Caller& caller,
                    const MapRequest* request) noexcept override {
      log->on_refusal(decision, caller, request);
    }
    std::shared_ptr<AuditLog> log;
  };

  test::TempDir folder;
  std::string audit = folder.path("audit");
  std::shared_ptr<AuditLog> log = required(AuditLog::open({audit, 2048, false}));
  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(0);
  std::shared_ptr<CounterStore> store = std::make_shared<MemoryStore>();
  std::shared_ptr<const Policy> policy;
  std::optional<Gate> gate;
};

std::string monthly(const std::string& who, int limit) {
  return fmt::format("{{name: {}, rate_limiting: {{limit: {}, limit_unit: month}}}},", who, limit);
}

TEST_F(LookingBack, AClosedMonthKeepsTheLimitsOfItsEnd) {
  deploy("2026-05-02T12:00:00Z", monthly("acme", 10) + monthly("bolt", 5));
  ask("2026-05-03T12:00:00Z", 7);
  deploy("2026-05-31T21:59:59Z", monthly("acme", 20) + monthly("bolt", 5));
  deploy("2026-05-31T22:00:00Z", monthly("Acme Ltd, id: acme", 30) + monthly("newcomer", 1));
  ask("2026-06-03T12:00:00Z", 2, "Acme Ltd");
  EXPECT_THAT(closed(5), ElementsAre("acme 7/20", "bolt 0/5"));
  EXPECT_THAT(closed(5, "Acme Ltd"), ElementsAre("acme 7/20"));
  EXPECT_THAT(closed(6), ElementsAre("Acme Ltd 2/30", "newcomer 0/1"));
  EXPECT_THAT([&] { closed(4); },
              testing::ThrowsMessage<admin::Error>(HasSubstr("no policy from")));
  EXPECT_THAT([&] { closed(5, "acne"); }, testing::ThrowsMessage<admin::Error>(HasSubstr("acne")));
}

TEST_F(LookingBack, APolicyIsFoundAfterTheDayOfItsRecordHasBeenDeleted) {
  deploy("2026-01-02T12:00:00Z", monthly("acme", 10));
  std::filesystem::remove_all(audit + "/system");
  ask("2026-06-03T12:00:00Z", 1);
  EXPECT_THAT(closed(5), ElementsAre("acme 0/10"));
  deploy("2026-06-04T12:00:00Z", monthly("acme", 20));
  EXPECT_THAT(closed(5), ElementsAre("acme 0/10"));
}

TEST_F(LookingBack, EachConsumersPeriodEndsOnItsOwnBillingDay) {
  const std::string late = "acme, billing_day: 17, top_ups: [{units: 5, date: 2026-06-01}]";
  deploy("2026-05-02T12:00:00Z", monthly(late, 10) + monthly("bolt", 5));
  ask("2026-06-03T12:00:00Z", 12);
  deploy("2026-06-10T12:00:00Z",
         monthly(late, 20) + monthly("bolt", 6) + monthly("newcomer, billing_day: 25", 3));
  ask("2026-06-11T12:00:00Z", 2, "newcomer");
  deploy("2026-06-20T12:00:00Z",
         monthly(late, 30) + monthly("bolt", 7) + monthly("newcomer, billing_day: 25", 4));
  deploy("2026-06-28T12:00:00Z", monthly("acme", 40));
  EXPECT_THAT(closed(5), ElementsAre("acme 12/25", "bolt 0/5", "newcomer 2/4"));
}

TEST_F(LookingBack, ADaysRefusalsAreSummedUpByLimitAndTime) {
  deploy("2026-06-01T12:00:00Z",
         "{name: acme, id: c17, rate_limiting: {rate: 2/minute, burst: 2, limit: 5, limit_unit: "
         "day}}," +
             monthly("bolt", 1));
  ask("2026-06-09T21:59:00Z", 3);  // The day before, in Zurich.
  ask("2026-06-09T22:01:00Z", 5);
  ask("2026-06-09T22:05:00Z", 300);  // Most of these are folded.
  ask("2026-06-10T10:00:00Z", 2);
  ask("2026-06-10T10:00:00Z", 9, "bolt");
  ask("2026-06-10T21:59:00Z", 4);
  ask("2026-06-10T22:00:00Z", 3);
  EXPECT_THAT(refusals("2026-06-10"),
              ElementsAre("00:01-00:05 301 bucket of 2", "12:00-12:00 1 quota of 5 a day",
                          "23:59-23:59 4 quota of 5 a day"));
  EXPECT_EQ(refusals("2026-06-10", "c17"), refusals("2026-06-10"));
  EXPECT_THAT(refusals("2026-06-12"), IsEmpty());

  std::ofstream(audit + "/tenants/c17/2026-06-10.jsonl", std::ios::app)
      << R"({"format": 1, "event": "refusal", "time": "2026-06-10T12:00:00Z", "consumer": "acme"})"
      << '\n';
  const admin::RefusalDay day =
      admin::summarize_refusals({audit, "acme", absl::CivilDay(2026, 6, 10)});
  EXPECT_EQ(day.count, 306);
  EXPECT_EQ(day.unreadable_lines, 1);
}

}  // namespace
}  // namespace tilegate::history_test
