// Pools that several processes share. Each `WaitingWorld` stands for one, with a clock of its own.

#include <fcntl.h>

#include "pool/pools_file.hpp"
#include "pool/waiting_world.hpp"
#include "store/store_file.hpp"

namespace tilegate::test {
namespace {

using conformance::Child;
using testing::HasSubstr;

class SharedPools : public testing::Test {
 protected:
  void pass_in_both(Micros duration) {
    for (Micros passed = 0; passed < duration; passed += pool::kHeartbeat) {
      one.pass(pool::kHeartbeat);
      other.pass(pool::kHeartbeat);
    }
  }

  /// Takes the scheduler's lock, ruins the scheduler, and is then stopped or killed.
  int interrupt_a_change(int signal_number) const {
    const detail::Descriptor file(open(path.c_str(), O_RDWR));
    const auto pools = pool::PoolsFile::map(file, path).value();
    const pool::PoolsFile::Lock lock(*pools, 0);
    const auto ruin = [&] { std::memset(static_cast<void*>(lock.scheduler()), 0x7F, 1 << 20); };
    ruin();
    raise(signal_number);
    ruin();
    return 0;
  }

  /// With two running and two waiting, exactly one more starts for each that finishes.
  void expect_pool_to_carry_on() {
    pass_in_both(kSecond);
    EXPECT_EQ(one.pool().slots_in_use, 2);
    EXPECT_EQ(one.pool().queue_length, 2);
    one.asked[0].admission.reset();
    pass_in_both(kSecond);
    EXPECT_NE(one.asked[1].outcome(), other.asked[1].outcome());
  }

  void fill_pool() {
    for (int i = 0; i < 2; ++i) {
      one.ask();
      other.ask();
    }
  }

  const TempDir folder;
  const std::string path = folder.path("pools");
  WaitingWorld one{pooled(2), std::make_shared<MemoryStore>(), path};
  WaitingWorld other{pooled(2), std::make_shared<MemoryStore>(), path};
};

TEST_F(SharedPools, SlotsAreCountedOverAllProcesses) {
  fill_pool();
  expect_pool_to_carry_on();
}

TEST_F(SharedPools, FrozenProcessLosesItsSlotsWithinASecondAndCountsThemAgainWhenItWakes) {
  for (int i = 0; i < 3; ++i) one.ask();
  const Asked& waiting = other.ask();
  other.pass(9 * pool::kHeartbeat);
  EXPECT_EQ(waiting.outcome(), Outcome::allowed);
  EXPECT_EQ(other.pool().queue_length, 0);

  one.clock->advance(9 * pool::kHeartbeat);
  one.pass(0);
  EXPECT_EQ(one.pool().slots_in_use, 3);
  one.asked[0].admission.reset();
  one.asked[1].admission.reset();
  one.pass(0);
  EXPECT_EQ(one.asked[2].admission.value().pool_wait(), 9 * pool::kHeartbeat);
  EXPECT_EQ(one.pool().slots_in_use, 2);
}

TEST_F(SharedPools, ProcessesThatDieInTheMiddleOfAChangeHarmNobody) {
  fill_pool();
  for (int i = 0; i < 5; ++i) {
    ASSERT_EQ(Child([&] { return interrupt_a_change(SIGKILL); }).wait(), -SIGKILL);
    pass_in_both(3 * pool::kHeartbeat);
  }
  expect_pool_to_carry_on();
}

TEST_F(SharedPools, ProcessThatIsFrozenInTheMiddleOfAChangeHarmsNobody) {
  fill_pool();
  Child frozen([&] { return interrupt_a_change(SIGSTOP); });
  frozen.wait_until_stopped();
  pass_in_both(kSecond);
  EXPECT_EQ(one.pool().slots_in_use, 2);
  kill(frozen.pid(), SIGCONT);
  frozen.wait();
  expect_pool_to_carry_on();
}

TEST_F(SharedPools, ForkedChildCannotFreeItsParentsSlot) {
  Asked& holder = one.ask();
  Child child([&] {
    holder.admission.reset();
    return 0;
  });
  ASSERT_EQ(child.wait(), 0);
  EXPECT_EQ(one.pool().slots_in_use, 1);
}

TEST_F(SharedPools, FileStaysEmptyUntilAPolicyNeedsIt) {
  EXPECT_TRUE(one.queue.prepare(*build(gold({}))).ok());
  EXPECT_EQ(std::filesystem::file_size(path), 0U);
  EXPECT_TRUE(one.queue.prepare(*one.gate.policy()).ok());
  EXPECT_LT(std::filesystem::file_size(path), 25'000'000U);
}

TEST_F(SharedPools, PolicyWithPoolsIsRefusedWhereTheyCannotBeShared) {
  const auto error = [&](QueueOptions options, const PolicyDefinition& definition) {
    return std::string(Queue(std::move(options)).prepare(*build(definition)).message());
  };
  EXPECT_THAT(error({"", true}, pooled(1)), HasSubstr("pools=PATH"));
  EXPECT_THAT(error({folder.path("no/such")}, pooled(1)), HasSubstr("no/such"));
  const std::string notes = folder.write("notes", "something else");
  EXPECT_THAT(error({notes}, pooled(1)), HasSubstr("is not a pools file"));
  EXPECT_EQ(std::filesystem::file_size(notes), 14U);
  EXPECT_EQ(error({"", false}, pooled(1)), "");
  EXPECT_EQ(error({"", true}, patient({})), "");
}

}  // namespace
}  // namespace tilegate::test
