#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "remote/fixture.hpp"

namespace tilegate::remote {
namespace {

using testing::HasSubstr;

class JournalTest : public DecoratorTest {
 protected:
  JournalTest() { network->fault = Fault::down; }

  void recover(const Store& store) {
    network->fault = Fault::none;
    idle({store});
  }

  std::string journal_bytes() const {
    std::ostringstream bytes;
    bytes << std::ifstream(journal, std::ios::binary).rdbuf();
    return bytes.str();
  }

  const Party acme = consumer("acme", quota_of(10));
  const std::string journal = folder.path("local.journal");
};

TEST_F(JournalTest, FullJournalCountsWhatItLoses) {
  const Store store = open("journal_capacity=5");
  for (int i = 0; i < 8; ++i) ASSERT_EQ(served(store, consumer(std::to_string(i), {}), 2), 2);
  EXPECT_EQ(store->activity().journal_units, 10U);
  EXPECT_EQ(store->activity().lost_units, 6U);

  ASSERT_EQ(served(truth, consumer("7", {}), 3), 3);
  const Charge unbilled = charge_of(consumer("7", {}));
  const Receipt receipt = store->charge(unbilled);
  recover(store);
  store->refund(unbilled, receipt, {clock.now(), 1, 1, 1});
  EXPECT_EQ(meter("0"), 2);
  EXPECT_EQ(meter("7"), 3) << "what was never billed is not refunded";
}

TEST_F(JournalTest, NeitherAnonymousCallersNorShortPeriodsDisplaceABill) {
  const Store store = open("journal_capacity=4");
  for (int i = 0; i < 100; ++i) ASSERT_EQ(served(store, anonymous(i, quota_of(9)), 1), 1);
  const std::uint64_t lost = store->activity().lost_entries;
  EXPECT_EQ(lost, 99U);
  for (int i = 0; i < 100; ++i, clock.advance(kSecond)) {
    ASSERT_EQ(served(store, consumer("acme", quota_of(9, PeriodUnit::second)), 1), 1);
  }
  EXPECT_EQ(store->activity().lost_entries, lost);
  recover(store);
  EXPECT_EQ(meter(), 100);
}

TEST_F(JournalTest, TenThousandConsumersFitByDefault) {
  Store store = open();
  for (int i = 0; i < 10'000; ++i) served(store, consumer(std::to_string(i), quota_of(9)), 1);
  EXPECT_EQ(store->activity().lost_entries, 0U);
  network->fault = Fault::none;
  idle({store}, 10 * kSecond);
  EXPECT_EQ(truth->admin()->usage(Month::of(2026, 6))->size(), 10'000U);
}

TEST_F(JournalTest, RacingRequestsAndWriteBacksCountEachUnitOnce) {
  const Party unlimited = consumer("acme", {});
  const std::vector<Store> stores = {open(fallback() + "&journal_capacity=64"), open(fallback())};
  const auto flaky = std::make_shared<FaultyStore>(truth);
  flaky->before_charge = [&](const Charge&) {
    flaky->fault = flaky->calls % 5 == 4 ? Fault::down : Fault::none;
  };
  const Store writer = decorated(flaky, "upkeep=host&" + fallback());
  std::atomic<int> running{4};
  std::vector<std::thread> threads(4);
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t] {
      // A first charge that is preempted passes for a silent store, which changes nothing here.
      EXPECT_EQ(served(stores[t % 2], unlimited, 5000), 5000);
      --running;
    });
  }
  while (running > 0) idle({writer}, kSecond / 10);
  for (std::thread& thread : threads) thread.join();
  idle({writer}, 10 * kSecond);
  EXPECT_EQ(meter(), 20'000);
}

TEST_F(JournalTest, FallbackGivesEachHostOneAllowanceThatOutlivesItsProcesses) {
  ASSERT_EQ(served(truth, acme, 10), 10);
  int passed = 0;
  for (int i = 0; i < 15; ++i) passed += served(open(fallback()), acme, 1, FailMode::local);
  EXPECT_EQ(passed, 10);

  clock.advance(kSecond);
  network->fault = Fault::none;
  EXPECT_EQ(served(open(fallback()), consumer("other", {}), 1), 1);
  EXPECT_EQ(meter(), 20) << "the first process to reach the store writes back as it ends";
  EXPECT_EQ(served(open(fallback()), consumer("other", {}), 1), 1);
  EXPECT_EQ(meter(), 20);
}

TEST_F(JournalTest, KilledProcessLosesNothingThatIsInTheFile) {
  for (int i = 0; i < 3; ++i) {
    in_killed_child([&] {
      const Store matches = open(fallback());
      served(matches, acme, 4, FailMode::local);
      crash();
    });
  }
  const Store store = open(fallback());
  recover(store);
  EXPECT_EQ(meter(), 10);
  EXPECT_EQ(used(acme), 10);
}

TEST_F(JournalTest, DeathDuringTheWriteBackLeavesThatBatchUnknown) {
  ASSERT_EQ(served(open(fallback()), consumer("acme", {}), 7), 7);
  in_killed_child([&] {
    network->before_charge = [](const Charge& charge) {
      if (charge.intent == Intent::record) crash();
    };
    recover(open(fallback()));
    ADD_FAILURE() << "nothing was written back";
  });
  const Store store = open(fallback());
  ASSERT_EQ(served(store, consumer("acme", {}), 2), 2);
  recover(store);
  EXPECT_EQ(meter(), 2);
  clock.advance(2 * kMinute);
  idle({store});
  EXPECT_EQ(meter(), 2);
  EXPECT_EQ(store->activity().unknown_units, 7U);
  EXPECT_EQ(store->activity().journal_entries, 0U);
}

TEST_F(JournalTest, EntryThatAPowerCutToreBillsNobody) {
  ASSERT_EQ(served(open(fallback() + "&journal_capacity=8"), consumer("acme", {}), 7), 7);
  std::string bytes = journal_bytes();
  bytes[bytes.find("acme")] = 'b';
  folder.write("local.journal", bytes);
  const Store store = open(fallback());
  recover(store);
  EXPECT_TRUE(truth->admin()->usage(Month::of(2026, 6))->empty());
  EXPECT_EQ(store->activity().unknown_units, 7U);
}

TEST_F(JournalTest, NewProcessesDoNotEachWaitForASilentStore) {
  network->fault = Fault::silent;
  for (int i = 0; i < 20; ++i, clock.advance(kSecond / 10)) {
    EXPECT_EQ(served(open(fallback()), acme, 1), 1);
  }
  EXPECT_EQ(network->calls, 2);

  network->fault = Fault::none;
  const Charge charge = charge_of(consumer("other", {}));
  for (int i = 0; i < 2; ++i) EXPECT_FALSE(open(fallback())->charge(charge).degraded);
  EXPECT_EQ(meter(), 20);
}

TEST_F(JournalTest, ForeignTruncatedAndNewerFilesAreRefusedAndLeftAlone) {
  ASSERT_TRUE(JournalRegion::in_file(journal, 8).ok());
  const std::string good = journal_bytes();
  std::string newer = good;
  newer[offsetof(JournalFormat, version)] = 2;
  for (const auto& [bytes, reason] : std::vector<std::pair<std::string, std::string>>{
           {"", "is not a tilegate journal"},
           {std::string(9000, 'x'), "is not a tilegate journal"},
           {good.substr(0, good.size() - 1), "is truncated"},
           {newer, "has format 2"}}) {
    folder.write("local.journal", bytes);
    EXPECT_THAT(JournalRegion::in_file(journal, 8).status().ToString(),
                HasSubstr(fmt::format("{} {}", journal, reason)));
    EXPECT_EQ(journal_bytes(), bytes);
  }
}

TEST_F(JournalTest, FileHasFormatOneAndIsNeverWorldWritable) {
  const mode_t before = umask(0);
  EXPECT_TRUE(JournalRegion::in_file(journal, 8).ok());
  umask(before);
  EXPECT_EQ(std::filesystem::status(journal).permissions(), std::filesystem::perms{0660});
  EXPECT_EQ(std::filesystem::file_size(journal), 64U + 10 * (32 + 568));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("")), {}), 1);
}

}  // namespace
}  // namespace tilegate::remote
