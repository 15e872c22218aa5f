// A `file:` store, with its journal, while a holder is frozen, the file is full, or it is gone.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>
#include <thread>

#include "store/store_file.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::conformance {
namespace {

namespace fs = std::filesystem;

class FileFaultTest : public StoreFileTest {
 protected:
  using Store = std::shared_ptr<CounterStore>;

  /// It starts no thread, and would wait for a running holder for longer than a test may take.
  Store open_journaled(const std::string& more = "capacity=1000") const {
    return open_store("file:" + path + "?anonymous_capacity=64&sync=0s&deadline=1m&" + more)
        .value();
  }

  void idle(CounterStore& store) {
    for (int i = 0; i < 20; ++i) {
      clock.advance(kSecond / 10);
      store.upkeep(clock.now());
    }
  }

  Units billed() const {
    Units total = 0;
    const std::vector<Usage> bills = open()->admin()->usage(Month::of(2026, 6)).value();
    for (const Usage& bill : bills) total += bill.used;
    return total;
  }

  static std::string log_of(CounterStore& store) {
    std::string log;
    store.write_log([&](LogLevel /*level*/, std::string_view line) { (log += line) += '\n'; });
    return log;
  }

  void freeze_a_holder() {
    holder.emplace([&] { return interrupt_a_write(SIGSTOP); });
    holder->wait_until_stopped();
  }

  std::optional<Child> holder;
};

TEST_F(FileFaultTest, FrozenHolderBlocksNobodyAndWhatWasServedIsBilledAfterwards) {
  const Store store = open_journaled();
  const Charge earlier = make_charge(clock.now(), consumer("acme", quota_of(kPlenty)), 5);
  const Receipt receipt = store->charge(earlier);
  freeze_a_holder();
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(charge(*store, 2).degraded);
  store->refund(earlier, receipt, {clock.now(), 3, 3, 3});
  EXPECT_THAT(log_of(*store), testing::HasSubstr(std::to_string(holder->pid()) +
                                                 " holds a lock of the store file " + path));
  idle(*store);
  EXPECT_EQ(store->activity().journal_units, 1997U);

  holder.reset();
  idle(*store);
  EXPECT_EQ(billed(), 2002);
  EXPECT_EQ(used(*store), 2002);
  EXPECT_EQ(store->activity().journal_entries, 0U);
}

TEST_F(FileFaultTest, RefundThatMeetsAFrozenHolderIsMadeAfterwards) {
  const Store store = open_journaled();
  const Charge earlier = make_charge(clock.now(), consumer("acme", quota_of(kPlenty)), 5);
  const Receipt receipt = store->charge(earlier);
  freeze_a_holder();
  store->refund(earlier, receipt, {clock.now(), 3, 3, 3});
  EXPECT_EQ(store->activity().journal_units, 3U);
  holder.reset();
  idle(*store);
  EXPECT_EQ(billed(), 2);
  EXPECT_EQ(used(*store), 2);
}

TEST_F(FileFaultTest, HolderThatHangsWithoutBeingStoppedCostsOneDeadline) {
  options.deadline = 1000;
  const auto impatient = open();
  const Store patient = open_journaled();
  charge(*impatient, 1);
  const detail::TableMapping& table = map_table();
  table.head().table.shards[0][0].guard.lock(kSecond);
  std::thread([&] {
    EXPECT_EQ(charge(*impatient, 1).status, ChargeStatus::unavailable);
    EXPECT_TRUE(charge(*patient, 1).degraded);
  }).join();
  table.head().table.shards[0][0].guard.unlock();
  EXPECT_FALSE(charge(*patient, 1).degraded);
}

TEST_F(FileFaultTest, ProcessThatIsKilledDuringAFreezeLeavesItsUnitsToTheNext) {
  charge(*open_journaled(), 5);
  freeze_a_holder();
  ASSERT_EQ(Child([&] {
              const Store store = open_journaled();
              charge(*store, 7);
              return raise(SIGKILL);
            }).wait(),
            -SIGKILL);
  holder.reset();
  EXPECT_EQ(open_journaled()->admin()->usage(Month::of(2026, 6))->at(0).used, 12);
}

TEST_F(FileFaultTest, FullFileSaysSoAndBillsOnceItHasRoom) {
  const Store store = open_journaled("capacity=30");
  options.capacity.reset();
  for (int i = 0; i < 20; ++i)
    ASSERT_EQ(charge(*store, 1, std::to_string(i)).status, ChargeStatus::charged);
  idle(*store);
  EXPECT_EQ(billed(), 10);
  EXPECT_EQ(store->activity().journal_units, 10U);
  EXPECT_THAT(log_of(*store), testing::HasSubstr(path + " is full, with 30 entries"));

  open_journaled("capacity=100");
  idle(*store);
  EXPECT_EQ(billed(), 20);
}

TEST_F(FileFaultTest, FileWithoutAStatedCapacityGrowsAsItFills) {
  open_journaled("capacity=100");
  const Store store = open_journaled("");
  const Store other = open_journaled("");
  for (int i = 0; i < 2000; ++i) {
    ASSERT_FALSE(charge(i % 2 == 0 ? *store : *other, 1, std::to_string(i)).degraded) << i;
    store->upkeep(clock.now());
  }
  options.capacity.reset();
  EXPECT_EQ(billed(), 2000);
  EXPECT_THAT(log_of(*store), testing::HasSubstr(path + " has grown to 12800 entries"));
}

TEST_F(FileFaultTest, OpenFileTakesLittleMoreAddressSpaceThanItsSize) {
  const auto address_space = [] {
    std::uintmax_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * static_cast<std::uintmax_t>(getpagesize());
  };
  const std::uintmax_t before = address_space();
  const auto store = open_store("file:" + path).value();
  EXPECT_LT(address_space() - before, 2 * fs::file_size(path));
}

TEST_F(FileFaultTest, DeletedFileIsNoticedAndItsBillsAreOwnedUpToOnce) {
  const Store store = open_journaled();
  const Store other = open_journaled();
  charge(*store, 5);
  fs::remove(path);
  charge(*other, 2);
  store->upkeep(clock.now());
  charge(*other, 1);  // It has not noticed yet.
  other->upkeep(clock.now());
  EXPECT_THAT(log_of(*store), testing::HasSubstr(path + " was deleted"));
  EXPECT_EQ(store->activity().unknown_units + other->activity().unknown_units, 8U);
  EXPECT_FALSE(store->admin()->health().ok());

  const Receipt meanwhile = charge(*store, 4);
  EXPECT_TRUE(meanwhile.degraded);
  EXPECT_EQ(meanwhile.states[0].quotas[0].used, 12) << "the old file still limits";
  idle(*store);
  EXPECT_FALSE(fs::exists(path));
  EXPECT_EQ(store->activity().journal_units, 4U);

  EXPECT_EQ(billed(), 0);  // That has made a new file.
  idle(*store);
  EXPECT_FALSE(charge(*store, 3).degraded);
  EXPECT_EQ(billed(), 7);
}

TEST_F(FileFaultTest, CopyThatIsRenamedOverTheFileIsFollowed) {
  const Store store = open_journaled();
  charge(*store, 5);
  fs::copy_file(path, path + ".copy");
  charge(*store, 2);
  fs::rename(path + ".copy", path);
  store->upkeep(clock.now());
  EXPECT_THAT(log_of(*store), testing::HasSubstr(path + " was replaced"));
  EXPECT_EQ(store->activity().unknown_units, 7U);
  EXPECT_FALSE(charge(*store, 1).degraded);
  EXPECT_EQ(billed(), 6);
}

TEST_F(FileFaultTest, ReplacementThatIsNoStoreIsLeftAlone) {
  const Store store = open_journaled();
  charge(*store, 5);
  fs::remove(path);
  folder.write("counters", "");
  store->upkeep(clock.now());
  EXPECT_THAT(log_of(*store), testing::HasSubstr("cannot use the new store file"));
  EXPECT_TRUE(charge(*store, 1).degraded);
  EXPECT_EQ(fs::file_size(path), 0U);
}

TEST_F(FileFaultTest, FileThatIsMovedBackBillsWhatWasServedMeanwhileOnce) {
  const Store store = open_journaled();
  charge(*store, 5);
  fs::rename(path, path + ".away");
  folder.write("counters", "");
  store->upkeep(clock.now());
  EXPECT_TRUE(charge(*store, 2).degraded);
  fs::rename(path + ".away", path);
  idle(*store);
  EXPECT_EQ(store->activity().journal_units, 0U);
  EXPECT_EQ(billed(), 7);
}

TEST_F(FileFaultTest, ClosesWhenItCannotMapTheGrownFile) {
  options.sync = 0;
  Store store = open();
  charge(*store, 5);
  // Closing tries to grow a file that was found full.
  for (int i = 0; charge(*store, 1, std::to_string(i)).status == ChargeStatus::charged; ++i) {
    ASSERT_LT(i, 10'000);
  }
  options.capacity = 10'000;
  open();
  // A read-only descriptor makes `mmap` fail, as a lack of address space does.
  const detail::Descriptor read_only(::open(path.c_str(), O_RDONLY));
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    if (!fs::equivalent(entry, path, ignored)) continue;
    dup2(read_only.get(), std::stoi(entry.path().filename()));
  }
  store.reset();
  EXPECT_EQ(used(*open()), 5);
}

TEST_F(FileFaultTest, MovedFileGoesOnCountingWithAWarning) {
  const Store store = open_journaled();
  charge(*store, 5);
  fs::rename(path, path + ".away");
  store->upkeep(clock.now());
  EXPECT_THAT(log_of(*store), testing::HasSubstr(path + " has been moved"));
  EXPECT_FALSE(charge(*store, 1).degraded);
  fs::rename(path + ".away", path);
  EXPECT_EQ(billed(), 6);
}

TEST_F(FileFaultTest, DeletionDuringAFreezeIsOwnedUpToAtTheExit) {
  const Store store = open_journaled();
  charge(*store, 5);
  freeze_a_holder();
  charge(*store, 2);
  fs::remove(path);
  fs::remove(path + ".pending");
  store->flush_pending();
  const StoreActivity activity = store->activity();
  EXPECT_EQ(activity.unknown_units, 5U);
  EXPECT_EQ(activity.journal_units, 2U);
  EXPECT_FALSE(activity.journal_is_shared);
}

}  // namespace
}  // namespace tilegate::conformance
