// The history's bounds, its stored formats, and what it does when its store fails.

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "history/recorded_site.hpp"
#include "observe/history_buffer.hpp"
#include "store/descriptor.hpp"
#include "support/redis_deployments.hpp"

namespace tilegate::history_test {
namespace {

namespace fs = std::filesystem;

class HistoryFiles : public testing::Test {
 protected:
  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder.path("counters.history/v1")), fs::directory_iterator()};
  }

  test::TempDir folder;
  RecordedSite site{file_url(folder)};
};

TEST_F(HistoryFiles, StaySmallWhateverNamesClientsSend) {
  for (int flush = 0; flush < 40; ++flush) {
    for (int i = 0; i < 200; ++i) site.ask("acme", {fmt::format("{:090}", flush * 200 + i)});
    ASSERT_TRUE(site.history->flush().ok());
    ASSERT_EQ(files().size(), 1);
    ASSERT_LT(fs::file_size(files()[0]), 2 * 101 * 140 + 32 * 1024);
  }
  const std::vector<std::string> rows = site.rows("layer");
  EXPECT_EQ(rows.size(), 101);
  EXPECT_THAT(rows, testing::IsSupersetOf({std::string("acme|(other)|7900|7900"),
                                           fmt::format("acme|{:090}|1|1", 99)}));
}

TEST_F(HistoryFiles, WritersThatCompactAtOnceLoseNothing) {
  const auto serve = [&] {
    const RecordedSite own(file_url(folder));
    for (int flush = 0; flush < 60; ++flush) {
      for (int i = 0; i < 30; ++i) own.ask("acme", {fmt::format("{:090}", i)});
      EXPECT_EQ(own.history->flush(), absl::OkStatus());
    }
  };
  std::thread other(serve);
  serve();
  other.join();
  EXPECT_THAT(site.rows("outcome"), ElementsAre("acme|allowed|3600|3600"));
}

TEST_F(HistoryFiles, AWriterWaitsThroughAnyNumberOfCompactions) {
  site.ask("acme", {"roads"});
  ASSERT_THAT(site.rows("layer"), ElementsAre("acme|roads|1|3"));
  site.ask("acme", {"roads"});
  const fs::path file = files()[0];
  const fs::path draft = folder.path("draft");
  detail::Descriptor locked;
  absl::Status status;
  std::thread writer;
  for (int compaction = 0; compaction < 10; ++compaction) {
    fs::copy_file(file, draft);
    detail::Descriptor next(open(draft.c_str(), O_RDONLY | O_CLOEXEC));
    flock(next.get(), LOCK_EX);
    const detail::Descriptor events(inotify_init1(IN_CLOEXEC));
    inotify_add_watch(events.get(), draft.c_str(), IN_OPEN);
    fs::rename(draft, file);
    locked = detail::Descriptor();
    locked = std::move(next);
    if (!writer.joinable()) writer = std::thread([&] { status = site.history->flush(); });
    pollfd opened = {events.get(), POLLIN, 0};
    if (poll(&opened, 1, 10'000) != 1) break;
  }
  locked = detail::Descriptor();
  writer.join();
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_THAT(site.stored("layer"), ElementsAre("acme|roads|2|6"));
}

TEST_F(HistoryFiles, ALineThatWasCutShortCountsForNothing) {
  for (int i = 0; i < 5; ++i) site.ask("acme", {"parcels"});
  ASSERT_THAT(site.rows("layer"), ElementsAre("acme|parcels|5|35"));
  fs::resize_file(files()[0], fs::file_size(files()[0]) - 2);
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|(unexplained)|0|35"));
  site.ask("acme", {"roads"});
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|roads|1|3", "acme|(unexplained)|0|35"));
}

TEST_F(HistoryFiles, RowsWaitWhileTheDiskIsFull) {
  site.ask("acme", {"roads"});
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit tiny = {10, limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tiny);
  const absl::Status status = site.history->flush();
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_THAT(status.ToString(), HasSubstr("counters.history"));
  std::string logged;
  site.history->write_log([&](LogLevel, std::string_view line) { logged += line; });
  EXPECT_THAT(logged, HasSubstr("cannot be written"));
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|roads|1|3"));
}

TEST_F(HistoryFiles, ADeletedFolderIsMadeAgain) {
  fs::remove_all(folder.path("counters.history"));
  site.ask("acme", {"roads"});
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|roads|1|3"));
}

TEST_F(HistoryFiles, OnlyThoseWhoMayWriteToTheStoreCanEnterTheFolder) {
  fs::remove_all(folder.path("counters.history"));
  fs::permissions(folder.path("counters"), fs::perms(0664));
  const RecordedSite reopened(file_url(folder));
  EXPECT_EQ(fs::status(folder.path("counters.history")).permissions(), fs::perms(0770));
  fs::permissions(folder.path("counters.history"), fs::perms(0755));
  const RecordedSite restored(file_url(folder));
  EXPECT_EQ(fs::status(folder.path("counters.history")).permissions(), fs::perms(0700));
}

TEST_F(HistoryFiles, AreKeptForThirteenMonths) {
  for (const auto& [month, kept] : std::vector<std::pair<std::string, std::size_t>>{
           {"2020-01", 1}, {"2021-02", 2}, {"2021-03", 2}}) {
    site.clock->set(at(month + "-10T12:00:00Z"));
    site.ask("acme");
    ASSERT_TRUE(site.history->flush().ok());
    EXPECT_EQ(files().size(), kept) << month;
  }
}

TEST_F(HistoryFiles, AForkedChildWritesOnlyItsOwnRows) {
  site.ask("acme", {"roads"});
  const pid_t child = fork();
  if (child == 0) {
    site.ask("acme", {"parcels"});
    _exit(site.history->flush().ok() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|parcels|1|7", "acme|roads|1|3"));
}

TEST(HistoryBuffer, GivesUpOneConsumersNamesFirstAndThenHasABound) {
  detail::HistoryBuffer buffer(1000);
  const auto add = [&](const std::string& consumer, const std::string& layer) {
    buffer.add({buffer.secret_bill_key(consumer, "map"), consumer, "map", "", layer, false},
               {1, 1, 1});
  };
  for (int i = 0; i < 5000; ++i) add("flood", std::to_string(i));
  add("quiet", "roads");
  std::vector<detail::HistoryEntry> entries = buffer.take();
  ASSERT_EQ(entries.size(), 402);
  EXPECT_EQ(entries[400].counts.units, 4600);
  EXPECT_EQ(entries[401].layer, "roads");
  EXPECT_EQ(buffer.take_dropped(), 0);

  for (int i = 0; i < 5000; ++i) add(std::to_string(i), "roads");
  EXPECT_EQ(buffer.take().size(), 1000);
  EXPECT_EQ(buffer.take_dropped(), 4000);
}

TEST(HistoryInRedis, RowsWaitThroughAnOutageAndAreCountedOnce) {
  testing_support::RedisServer redis("appendonly yes\nappendfsync always");
  const RecordedSite site(redis.url() + "&clock=caller&history=on");
  site.ask("acme", {"roads"});
  ASSERT_TRUE(site.history->flush().ok());

  site.ask("acme", {"roads"});
  redis.must({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THAT(site.history->flush().ToString(), HasSubstr("OOM"));
  redis.must({"CONFIG", "SET", "maxmemory", "0"});
  ASSERT_TRUE(site.history->flush().ok());

  site.ask("acme", {"parcels"});
  ASSERT_EQ(redis.call({"CLIENT", "KILL", "TYPE", "normal"}), "2");
  ASSERT_TRUE(site.history->flush().ok());

  const RecordedSite other(redis.url() + "&clock=caller&history=on");
  other.ask("acme", {"parcels"});
  redis.kill();
  EXPECT_FALSE(other.history->flush().ok());
  redis.start();
  testing_support::wait_until("Redis has loaded", [&] { return other.history->flush().ok(); });
  EXPECT_THAT(other.stored("layer"), ElementsAre("acme|parcels|2|14", "acme|roads|2|6"));
}

TEST(HistoryInRedis, NeedsOnlyTheDocumentedRightsAndExpires) {
  const testing_support::RedisServer redis(
      "user maps on >secret ~tilegate:* +select +asking +cluster|slots +cluster|nodes +eval "
      "+evalsha +time +hget +hmget +hset +hincrby +hdel +hlen +hrandfield +ttl +expire +scan "
      "+hgetall");
  const RecordedSite site(
      fmt::format("redis://maps:secret@{}?deadline=30s&clock=caller&history=on", redis.address()));
  site.ask("acme", {"rivers"});
  EXPECT_THAT(site.rows("layer"), ElementsAre("acme|rivers|1|1"));
  const double days = std::stod(redis.call({"TTL", "tilegate:v1:history:2026-06:acme"})) / 86'400;
  EXPECT_NEAR(days, 425, 3);  // From 10 June to a week after the end of July.
}

TEST(HistoryInRedis, SpreadsOverACluster) {
  const testing_support::RedisCluster cluster;
  const RecordedSite site(cluster.url() + "&clock=caller&history=on",
                          "quota_tier: [{name: T, limit: 9, limit_unit: day}]\ndefault_tier: T");
  std::vector<std::string> expected;
  for (const char* name : {"a", "b", "c", "d", "{e}", "{f"}) {
    site.ask(name, {"roads"});
    expected.push_back(fmt::format("{}|roads|1|1", name));
  }
  EXPECT_EQ(site.rows("layer"), expected);
  admin::HistoryQuery query;
  query.consumer = "{e}";
  EXPECT_THAT(site.rows("layer", query), ElementsAre("{e}|roads|1|1"));
}

/// The stores of these fixtures hold no bills, so each consumer's total is also unexplained.
void expect_the_stored_history(const RecordedSite& site) {
  site.ask("acme", {"rivers"});
  EXPECT_THAT(site.rows("day,domain,key,layer,outcome"),
              ElementsAre("Bolt Ltd|2026-06-09|map|||quota_exhausted|4|0",
                          "acme|2026-06-08|imagery|web\tsite|parcels|allowed|2|14",
                          "acme|2026-06-08|imagery|web\tsite|roads|allowed|2|3",
                          "acme|2026-06-09|map|(adjustment)|(adjustment)|(adjustment)|0|-5",
                          "acme|2026-06-10|map||rivers|allowed|6|6",
                          "acme||imagery|(unexplained)|(unexplained)|(unexplained)|0|-17"));
}

TEST(HistoryFormat, Version1OfTheFiles) {
  const test::TempDir folder;
  fs::copy(TILEGATE_TEST_DATA "/formats/history-v1/counters.history",
           folder.path("counters.history"), fs::copy_options::recursive);
  expect_the_stored_history(RecordedSite(file_url(folder)));
}

TEST(HistoryFormat, Version1InRedis) {
  const test::TempDir folder;
  fs::copy(TILEGATE_TEST_DATA "/formats/history-v1/dump.rdb", folder.path("dump.rdb"));
  const testing_support::RedisServer redis("dir " + folder.path(""));
  expect_the_stored_history(RecordedSite(redis.url() + "&clock=caller&history=on"));
}

}  // namespace
}  // namespace tilegate::history_test
