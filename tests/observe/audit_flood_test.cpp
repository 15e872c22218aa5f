// Floods of refusals from many consumers: each is accounted for, within the stated bounds.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "observe/operated.hpp"
#include "store/descriptor.hpp"

namespace tilegate::test {
namespace {

class AuditFloodTest : public Operated {
 protected:
  struct Trail {
    std::uint64_t refusals = 0;
    std::uintmax_t bytes = 0;
    std::size_t tenant_files = 0;
  };

  AuditFloodTest() {
    options.audit = {audit};
    options.metrics.emplace();
  }

  void refuse(const std::string& consumer) { filter->gate().admit({consumer}, "map", Tile{14}); }

  Trail trail() const {
    Trail found;
    for (const auto& entry : fs::recursive_directory_iterator(audit)) {
      if (entry.path().extension() != ".jsonl") continue;
      found.bytes += entry.file_size();
      if (entry.path().parent_path().parent_path() == audit / "tenants") ++found.tenant_files;
      std::ifstream lines(entry.path());
      for (std::string line; std::getline(lines, line);) {
        const Json record = Json::parse(line);
        if (record["event"] == "refusal") found.refusals += record.value("count", 0U);
      }
    }
    return found;
  }

  std::vector<Json> summaries() const {
    std::vector<Json> found;
    for (const Json& record : records("system")) {
      if (record.contains("summary")) found.push_back(record);
    }
    return found;
  }
};

TEST_F(AuditFloodTest, SummarisesWhatFindsNoRoom) {
  options.audit->max_waiting = 1;
  open(std::string(kSuspended) +
       "\nsecurity: [{name: acme, id: '7'}]\nanonymous: {quota_tier: None}");
  for (const char* name : {"first", "zenith", "acme", "", "acme"}) {
    refuse(name);
    clock->advance(1);
  }
  filter->upkeep();
  EXPECT_THAT(summaries(), ::testing::ElementsAre(Json::parse(R"({
    "format": 1, "time": "2026-06-10T12:00:00.000001Z", "event": "refusal",
    "outcome": "quota_exhausted", "enforced": true, "summary": true, "count": 4,
    "until": "2026-06-10T12:00:00.000004Z", "anonymous": 1,
    "consumers": [{"consumer": "acme", "consumer_id": "7", "refusals": 2},
                  {"consumer": "zenith", "refusals": 1}]})")));
  EXPECT_EQ(sample("tilegate_audit_lost_total"), 0);
}

TEST_F(AuditFloodTest, SummarisesEachOutcomeAndDayApart) {
  options.audit->max_waiting = 1;
  open(std::string(kSuspended) + "\nenforce_percent: 0");
  for (const char* name : {"first", "spared", ""}) refuse(name);
  clock->advance(kDay);
  refuse("");
  filter.reset();
  std::vector<std::string> kinds;
  for (const Json& each : summaries()) {
    kinds.push_back(fmt::format("{:.10} {} {}", each.value("time", ""), each.value("outcome", ""),
                                each.value("enforced", true)));
  }
  EXPECT_THAT(kinds, ::testing::UnorderedElementsAre("2026-06-10 quota_exhausted false",
                                                     "2026-06-10 unauthenticated true",
                                                     "2026-06-11 unauthenticated true"));
}

TEST_F(AuditFloodTest, CountsEveryConsumerInBoundedFilesAndNamesTheMostRefused) {
  open(kSuspended);
  for (int second = 0; second < 3; ++second) {
    for (int i = 0; i < 10'000; ++i) {
      refuse(fmt::format("{}-{}", second, i));
      if (i >= 5000 && i % 50 == 0) refuse("insistent");
    }
    filter->upkeep();
    clock->advance(kSecond);
  }
  const Trail written = trail();
  EXPECT_EQ(written.refusals, 30'300U);
  EXPECT_EQ(written.tenant_files, 502U);
  ASSERT_EQ(summaries().size(), 3U);
  for (const Json& summary : summaries()) {
    EXPECT_LT(summary.dump().size(), 9U << 10);
    EXPECT_EQ(summary["consumers"][0]["consumer"], "insistent");
    EXPECT_GT(summary["consumers"].size(), 100U);
  }
  EXPECT_EQ(sample("tilegate_audit_lost_total"), 0);
}

TEST_F(AuditFloodTest, BoundsTheBytesHoweverLargeTheRecords) {
  open(kSuspended);
  const std::string layer(8000, '\1');  // Six bytes each in JSON.
  MapRequest request = Tile{14};
  request.layers = {layer};
  for (int second = 0; second <= 10; ++second) {
    for (int i = 0; i < 100; ++i) filter->gate().admit({std::to_string(i)}, "map", request);
    filter->upkeep();
    clock->advance(kSecond);
  }
  const Trail written = trail();
  EXPECT_EQ(written.refusals, 1100U);
  EXPECT_GT(written.bytes, (2048U + 10 * 32) << 10);
  EXPECT_LT(written.bytes, (2048U + 50 + 10 * 44) << 10);
}

TEST_F(AuditFloodTest, WritesALoneRefusalInFullWhileOthersRepeatTheirs) {
  open(kSuspended);
  for (int round = 0; round < 100; ++round) {
    for (int i = 0; i < 50; ++i) refuse(std::to_string(i));
    filter->upkeep();
  }
  ASSERT_FALSE(summaries().empty());
  refuse("bystander");
  filter->upkeep();
  EXPECT_EQ(records("tenants/bystander").at(0)["request"]["z"], 14);
  EXPECT_EQ(trail().refusals, 5001U);
}

TEST_F(AuditFloodTest, CountsTheRefusalsOfManyThreads) {
  options.start_threads = true;
  open(kSuspended);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 5000; ++i) refuse(std::to_string(i));
    });
  }
  for (std::thread& thread : threads) thread.join();
  filter.reset();
  EXPECT_EQ(trail().refusals, 20'000U);
}

TEST_F(AuditFloodTest, ClosesWithASummaryIfTheDiskIsSlow) {
  options.start_threads = true;
  open(kSuspended);
  // Each write waits a second for its turn at a file that is locked.
  std::vector<detail::Descriptor> locked;
  for (int i = 0; i < 20; ++i) {
    const fs::path tenant = audit / "tenants" / std::to_string(i);
    fs::create_directories(tenant);
    locked.emplace_back(::open((tenant / "2026-06-10.jsonl").c_str(), O_RDWR | O_CREAT, 0600));
    ASSERT_EQ(flock(locked.back().get(), LOCK_EX), 0);
  }
  EXPECT_TRUE(succeeds(start_child([&] {
    for (int i = 0; i < 20; ++i) refuse(std::to_string(i));
    filter.reset();
    return true;
  })));
  EXPECT_EQ(trail().refusals, 20U);
  EXPECT_EQ(summaries().size(), 1U);
}

TEST_F(AuditFloodTest, EndsALongFolderNameInTheSha256OfTheId) {
  open(kSuspended);
  refuse(std::string(201, 'a'));
  filter.reset();
  EXPECT_EQ(records("tenants/" + std::string(150, 'a') +
                    "~a92efd82109373e58f9a2056dee01e807e216ce6075f7051207c0a9f7d666e50")
                .size(),
            1U);
}

}  // namespace
}  // namespace tilegate::test
