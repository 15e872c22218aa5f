// Every version's store file, Redis dump and journal opens whole.

#include <gmock/gmock.h>

#include <filesystem>
#include <map>

#include "formats/history.hpp"
#include "support/redis_server.hpp"

namespace tilegate::formats {
namespace {

using testing::ElementsAre;
using testing_support::RedisServer;
using Bills = std::map<std::string, Units>;

Bills bills_of(const Site& site, int month) {
  const auto usage = site.filter().gate().store().admin()->usage(Month::of(2026, month));
  Bills bills;
  for (const Usage& row : usage.value()) bills[row.consumer + " in " + row.domain] = row.used;
  return bills;
}

std::vector<Units> quotas_used(const Decision& decision) {
  std::vector<Units> used;
  for (const Balance& balance : decision.balances()) {
    if (balance.kind == LimitKind::quota) used.push_back(balance.used);
  }
  return used;
}

Bills july_with(Units odd_names_bill) {
  return {{"id-17 in roads", 9},
          {"id-17 in imagery", 64},
          {std::string(kOddName) + " in roads", odd_names_bill}};
}

struct Fixture {
  const char* folder;
  Units junes_bill_in_the_file;
};

void PrintTo(const Fixture& fixture, std::ostream* out) { *out << fixture.folder; }

class StoredFormat : public testing::TestWithParam<Fixture> {
 protected:
  StoredFormat() {
    for (const char* name : {"policy.yaml", "counters", "dump.rdb", "fallback.journal"}) {
      std::filesystem::copy(
          fmt::format("{}/formats/{}/{}", TILEGATE_TEST_DATA, GetParam().folder, name), folder);
      std::filesystem::permissions(scratch.path(name), std::filesystem::perms::owner_all);
    }
  }

  static void expect_the_whole_history(const Site& site, Units junes_bill = 64) {
    EXPECT_EQ(bills_of(site, 6), (Bills{{"id-17 in roads", junes_bill}}));
    EXPECT_EQ(bills_of(site, 7), july_with(64));
    EXPECT_EQ(site.ask(kOddName, "/roads/3/0/0").decision().outcome(), Outcome::quota_exhausted);
    EXPECT_EQ(site.ask("", "/roads/12/0/0").decision().outcome(), Outcome::quota_exhausted);

    const http::Admission next = site.ask("acme", "/imagery/18/0/0");
    EXPECT_THAT(quotas_used(next.decision()),
                ElementsAre(/*month*/ 65, /*year, all domains*/ 138, /*the channel's day*/ 65));
    // A file's buckets refill for the time since it was written, here by a token in ten years.
    EXPECT_NEAR(static_cast<double>(next.decision().balances()[0].used), 65, 8);
    EXPECT_EQ(bills_of(site, 7).at("id-17 in imagery"), 65);
  }

  test::TempDir scratch;
  std::string folder = scratch.path("");
};

TEST_P(StoredFormat, StoreFile) {
  expect_the_whole_history(Site(folder, "file:" + scratch.path("counters")),
                           GetParam().junes_bill_in_the_file);
}

TEST_P(StoredFormat, RedisDump) {
  const RedisServer server("dir " + folder);
  expect_the_whole_history(Site(folder, server.url() + "&clock=caller"));
}

TEST_P(StoredFormat, JournalIsWrittenBack) {
  const RedisServer server;
  const Site site(folder, server.url() + "&clock=caller&fallback=file:" + scratch.path("fallback"));
  const Gate& gate = site.filter().gate();
  testing_support::wait_until("the journal is empty", [&] {
    gate.balance({"acme"}, "roads");
    return gate.store().activity().journal_entries == 0;
  });
  EXPECT_EQ(bills_of(site, 6), (Bills{{"id-17 in roads", 64}}));
  EXPECT_EQ(bills_of(site, 7), july_with(128));  // In the outage, nothing was refused.
  EXPECT_THAT(quotas_used(gate.balance({"acme"}, "roads")), ElementsAre(9, 137));
}

// The store file of 9a9196c was then enlarged, and `tilegate adjust` credited 4 units to June.
INSTANTIATE_TEST_SUITE_P(Released, StoredFormat,
                         testing::Values(Fixture{"v1", 64}, Fixture{"9a9196c", 60}));

}  // namespace
}  // namespace tilegate::formats
