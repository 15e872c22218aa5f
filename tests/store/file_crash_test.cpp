// What a store file survives: killed and stopped processes, and reboots.

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>

#include "store/file/table_file.hpp"
#include "store/store_file.hpp"

namespace tilegate::conformance {
namespace {

void die_after(int microseconds) {
  signal(SIGALRM, [](int /*unused*/) { raise(SIGKILL); });
  const itimerval timer = {{}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

using FileCrashTest = StoreFileTest;

TEST_F(FileCrashTest, KillsAtRandomInstantsBlockNobodyAndLoseNoFinishedCharge) {
  constexpr int kRounds = 300;
  constexpr std::size_t kConsumers = 2000;
  using Ledger = std::array<std::atomic<Units>, kConsumers>;
  auto& finished = *static_cast<Ledger*>(
      mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  options.capacity = 8000;
  options.sync = 0;
  options.deadline = 30 * kSecond;
  const auto survivor = open();
  std::mt19937 random(1);
  const auto work = [&] {
    die_after(static_cast<int>(1 + random() % 1000));
    for (std::size_t i = random() % kConsumers;; i = (i + 1) % kConsumers) {
      if (charge(*survivor, 1, std::to_string(i)).status != ChargeStatus::charged) return 1;
      ++finished[i];
    }
  };
  for (int round = 0; round < kRounds; ++round) {
    Child one(work);
    random.discard(2);
    Child other(work);
    random.discard(2);
    ASSERT_EQ(one.wait(), -SIGKILL);
    ASSERT_EQ(other.wait(), -SIGKILL);
  }

  Units unfinished = 0;
  const std::vector<Usage> usage = survivor->admin()->usage(Month::of(2026, 6)).value();
  std::vector<Units> billed(kConsumers);
  for (const Usage& row : usage) billed[std::stoul(row.consumer)] += row.used;
  for (std::size_t i = 0; i < kConsumers; ++i) {
    const Units counted = used(*survivor, std::to_string(i));
    ASSERT_GE(billed[i], finished[i]);
    ASSERT_GE(counted, billed[i]);
    unfinished += counted - finished[i];
  }
  EXPECT_LE(unfinished, 2 * kRounds);
  munmap(&finished, sizeof finished);
}

TEST_F(FileCrashTest, KillDuringCreationOrGrowthLeavesAUsableFile) {
  for (int delay = 1; delay < 6000; delay += 1 + delay / 12) {
    std::filesystem::remove(path);
    const auto open_and_die = [&]() -> int {
      die_after(delay);
      open();
      for (;;) pause();
    };
    options.capacity = 1000;
    ASSERT_EQ(Child(open_and_die).wait(), -SIGKILL);
    ASSERT_EQ(charge(*open(), 4).status, ChargeStatus::charged);
    options.capacity = 9000;
    ASSERT_EQ(Child(open_and_die).wait(), -SIGKILL);
    ASSERT_EQ(used(*open()), 4);
  }
}

TEST_F(FileCrashTest, WriteThatADeathCutShortIsUndone) {
  const auto store = open();
  charge(*store, 5);
  ASSERT_EQ(Child([&] { return interrupt_a_write(SIGKILL); }).wait(), -SIGKILL);
  EXPECT_EQ(used(*store), 5);
}

TEST_F(FileCrashTest, StoppedHolderIsNotWaitedFor) {
  options.deadline = kHour;
  const auto store = open();
  charge(*store, 5);
  {
    const Child stopped([&] { return interrupt_a_write(SIGSTOP); });
    stopped.wait_until_stopped();
    EXPECT_EQ(charge(*store, 1).status, ChargeStatus::unavailable);
    EXPECT_FALSE(store->admin()->health().ok());
  }
  EXPECT_EQ(used(*store), 5);
}

TEST_F(FileCrashTest, AfterARebootNoLockIsHeldAndTheDowntimeRefillsBuckets) {
  options.boot = {"first", clock.now()};
  charge(*open(), 100);
  {
    // The disk as a power cut leaves it: the kernel has released nothing.
    const Child stopped([&] { return interrupt_a_write(SIGSTOP); });
    stopped.wait_until_stopped();
    std::filesystem::copy_file(path, path + ".disk");
  }
  for (const Micros downtime : {3 * kHour, -3 * kHour}) {
    std::ofstream(path) << std::ifstream(path + ".disk").rdbuf();
    const Micros wall = utc(2026, 6, 15) + downtime;
    clock.set(kSecond);
    clock.step_wall(wall - kSecond);
    options.boot = {"second", clock.now()};
    const AllowanceState state = charge(*open(), 0).states[0];
    EXPECT_EQ(state.bucket.tokens, kPlenty - (downtime > 0 ? 97 : 100));
    EXPECT_EQ(state.bucket.updated, kSecond);
    EXPECT_EQ(state.quotas[0].used, 100);
  }
}

TEST_F(FileCrashTest, NameThatAPowerCutTookComesBackWithTheNextCharge) {
  charge(*open(), 5);
  detail::Slot& label = map_table().view().blocks[0].slots[1];
  ASSERT_EQ(label.kind, detail::SlotKind::label);
  label.kind = detail::SlotKind::vacant;
  mapping.reset();
  options.boot = {"second", clock.now()};
  const auto store = open();
  charge(*store, 2);
  const Usage bill = store->admin()->usage(Month::of(2026, 6))->at(0);
  EXPECT_EQ(bill.consumer, "acme");
  EXPECT_EQ(bill.used, 7);
}

TEST_F(FileCrashTest, CopyWhoseHeadIsOlderThanItsBlocksIsRestoredWhole) {
  std::string head(detail::kBlocksOffset, '\0');
  for (int i = 0; i < 60; ++i) {
    if (i == 30) std::ifstream(path).read(head.data(), detail::kBlocksOffset);
    charge(*open(), i, std::to_string(i));
  }
  std::filesystem::copy_file(path, path + ".backup");
  std::fstream(path + ".backup") << head;
  std::filesystem::rename(path + ".backup", path);
  const auto restored = open();
  for (int i = 0; i < 60; ++i) ASSERT_EQ(used(*restored, std::to_string(i)), i);
}

TEST_F(FileCrashTest, FileInUseUnderAnotherBootIsRefused) {
  const auto here = open();
  options.boot = {"another machine", clock.now()};
  EXPECT_THAT(error_of_opening(), testing::HasSubstr("another machine"));
}

TEST_F(FileCrashTest, ChargesReachTheDiskWhileTheProcessIdles) {
  options.sync = kSecond / 50;
  const auto store = open();
  detail::TableFile file(path);
  ASSERT_TRUE(file.open(options).ok());
  charge(*store, 1);
  const Micros charged_at = SystemClock().now().monotonic;
  for (int tries = 0; tries < 30'000 && file.head().synced_at <= charged_at; ++tries) usleep(1000);
  EXPECT_GT(file.head().synced_at, charged_at);
}

}  // namespace
}  // namespace tilegate::conformance
