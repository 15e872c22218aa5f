#include <gmock/gmock.h>

#include "pool/simulation.hpp"

namespace tilegate::pool {
namespace {

using State = TicketState;

class SchedulerTest : public testing::Test {
 protected:
  Index ask(Job job, std::optional<std::uint32_t> workers = {}, Index of = 0) {
    job.pool = limits;
    const Index ticket = scheduler->add(of != 0 ? of : member.index, 0, job, now);
    if (ticket != 0) scheduler->enqueue(ticket, now, workers);
    return ticket;
  }

  /// Teaches the scheduler how long a job takes, and returns the job.
  Job taking(Micros time, Job job) {
    job.kind = static_cast<std::uint64_t>(time);
    const Index ticket = ask(job);
    now += time;
    scheduler->remove(ticket, now, true);
    return job;
  }

  /// How many of `count` requests are then in a state.
  int count(State state, int count, const Job& job, std::optional<std::uint32_t> workers = {}) {
    int found = 0;
    for (int i = 0; i < count; ++i) {
      const Index ticket = ask(job, workers);
      found += scheduler->state(ticket) == state ? 1 : 0;
      if (scheduler->state(ticket) == State::dropped) scheduler->remove(ticket, now);
    }
    return found;
  }

  void pass(Micros time) {
    now += time;
    scheduler->renew(member, now);
    scheduler->maintain(now);
  }

  PoolLoad load() const { return scheduler->load(limits.key, now); }

  std::unique_ptr<Scheduler> scheduler = make_scheduler();
  MemberId member = *scheduler->join(0);
  PoolLimits limits = pool_of(8, 2);
  Micros now = 0;
};

TEST_F(SchedulerTest, LongJobsLeaveTheReserveToShortOnesEvenOfTheirOwnCaller) {
  const Job print = taking(kSecond, named(1));
  const Job tile = taking(20 * kMillisecond, named(1));
  EXPECT_EQ(count(State::running, 20, print), 6);
  EXPECT_EQ(count(State::running, 1, tile), 1);
}

TEST_F(SchedulerTest, OneVisitorNeverGetsAllTheReservedSlots) {
  EXPECT_EQ(count(State::running, 20, taking(20 * kMillisecond, named(1))), 7);
  EXPECT_EQ(count(State::running, 2, named(2)), 1);
}

TEST_F(SchedulerTest, JobThatOverrunsCountsAsLongAndSoDoItsVisitorsOthers) {
  const Job disguised = taking(20 * kMillisecond, named(1));
  const Job print = taking(kSecond, named(2));
  EXPECT_EQ(count(State::running, 6, disguised), 6);
  now += 201 * kMillisecond;
  EXPECT_EQ(count(State::running, 1, disguised), 0);
  EXPECT_EQ(count(State::running, 1, print), 0);
}

TEST_F(SchedulerTest, AnotherCallersSlowRequestsDoNotMakeMineLong) {
  Job mine = taking(20 * kMillisecond, named(1));
  Job theirs = named(2);
  theirs.kind = mine.kind;
  for (int i = 0; i < 10; ++i) {
    const Index ticket = ask(theirs);
    scheduler->remove(ticket, now += kSecond, true);
  }
  EXPECT_EQ(count(State::running, 8, theirs), 6);
  EXPECT_EQ(count(State::running, 2, mine), 2);
}

TEST_F(SchedulerTest, MaxConcurrentHoldsForAConsumerAndForEachAnonymousCaller) {
  limits = pool_of(20, 0);
  for (Job job : {named(1), unnamed(1)}) {
    job.max_concurrent = 3;
    int running = 0;
    for (job.visitor = 1; job.visitor <= 2; ++job.visitor) running += count(State::running, 5, job);
    EXPECT_EQ(running, job.is_anonymous ? 6 : 3);
  }
}

TEST_F(SchedulerTest, FullQueueDropsTheLatestOfTheCallerWithMostWork) {
  limits = pool_of(1, 0, 5);
  const Job print = taking(kSecond, named(1));
  const Job tile = taking(20 * kMillisecond, named(2));
  ask(tile);
  const Index first = ask(print);
  const Index second = ask(print);
  EXPECT_EQ(count(State::queued, 4, tile), 4);
  EXPECT_EQ(scheduler->take_news(member.index), second);
  EXPECT_EQ(scheduler->state(second), State::dropped);
  EXPECT_EQ(scheduler->state(first), State::queued);
  EXPECT_EQ(count(State::dropped, 1, print), 1);
  EXPECT_EQ(load().queued, 5U);
}

TEST_F(SchedulerTest, OneCallerCannotOccupyAllWorkersOfABlockingHost) {
  limits = pool_of(4, 0);
  EXPECT_EQ(count(State::dropped, 32, named(1), 16), 20);
  EXPECT_EQ(count(State::queued, 3, named(2), 16), 3);
}

TEST_F(SchedulerTest, SlotThatIsHeldTooLongIsFreedOnce) {
  limits = pool_of(1, 0);
  const Index hung = ask(named(1));
  const Index next = ask(named(2));
  const Index last = ask(named(2));
  pass(limits.max_hold);
  EXPECT_EQ(load().oldest_hold, limits.max_hold);
  pass(kHeartbeat);
  EXPECT_EQ(scheduler->state(hung), State::expired);
  EXPECT_EQ(scheduler->state(next), State::running);
  scheduler->remove(hung, now);
  EXPECT_EQ(scheduler->state(last), State::queued);
  EXPECT_EQ(load().expired, 1U);
}

TEST_F(SchedulerTest, SilentMemberLosesItsSlotsAndItsPlaces) {
  limits = pool_of(2, 0);
  const MemberId other = *scheduler->join(now);
  for (int i = 0; i < 10; ++i) ask(named(1), {}, other.index);
  const Index mine = ask(named(1));
  pass(kMemberTimeout);
  EXPECT_EQ(scheduler->state(mine), State::queued);
  pass(kHeartbeat);
  EXPECT_EQ(scheduler->state(mine), State::running);
  EXPECT_EQ(load().running + load().queued, 1U);
  EXPECT_EQ(scheduler->join(now)->index, other.index);
  EXPECT_FALSE(scheduler->renew(other, now));
}

TEST_F(SchedulerTest, LatestLimitsAreInForce) {
  limits = pool_of(2, 0);
  EXPECT_EQ(count(State::running, 6, named(1)), 2);
  PoolLimits larger = pool_of(4, 0);
  larger.as_of = 1;
  scheduler->configure(larger, now);
  EXPECT_EQ(load().running, 4U);
  scheduler->remove(ask(named(1)), now);  // From a process that has not reloaded yet.
  scheduler->remove(scheduler->take_news(member.index), now);
  EXPECT_EQ(load().running, 4U);
}

TEST_F(SchedulerTest, AnyNumberOfCallersFitsItsFixedMemory) {
  for (std::uint64_t i = 0; i < std::uint64_t{3} * kMaxTickets; ++i) {
    const Index ticket = ask(named(i));
    ASSERT_EQ(scheduler->state(ticket), State::running);
    scheduler->remove(ticket, ++now, true);
  }
  std::uint32_t added = 0;
  while (scheduler->add(member.index, 0, named(1'000'000 + added), now) != 0) ++added;
  EXPECT_EQ(added, kMaxTickets);
}

TEST_F(SchedulerTest, RandomHistoriesKeepTheLimitsAndLeaveNothingBehind) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    const auto below = [&](std::size_t count) {
      return static_cast<std::uint32_t>(random() % count);
    };
    const std::uint32_t slots = 1 + below(8);
    limits = pool_of(slots, seed % 2 == 0 ? 0 : below(slots), below(30));
    limits.max_hold = 3 * kSecond;
    std::vector<Index> tickets;
    for (int step = 0; step < 1500; ++step) {
      pass(below(40'000));
      if (tickets.empty() || below(100) < 53) {
        Job job = below(2) == 0 ? named(1 + below(3), 1 + below(4)) : unnamed(below(3), below(3));
        job.kind = below(3);
        job.price = 1 + below(60);
        tickets.push_back(ask(job));
      } else {
        std::swap(tickets[below(tickets.size())], tickets.back());
        scheduler->remove(tickets.back(), now, true);
        tickets.pop_back();
      }
      std::map<State, std::uint32_t> states;
      for (const Index ticket : tickets) ++states[scheduler->state(ticket)];
      ASSERT_EQ(load().running, states[State::running]) << "seed " << seed;
      ASSERT_EQ(load().queued, states[State::queued]) << "seed " << seed;
      ASSERT_LE(load().running, slots) << "seed " << seed;
      ASSERT_LE(load().queued, limits.max_queue) << "seed " << seed;
      if (load().queued > 0) {
        ASSERT_GE(load().running, slots - limits.reserve) << "a slot is idle, seed " << seed;
      }
    }
    for (const Index ticket : tickets) scheduler->remove(ticket, now);
    ASSERT_EQ(load().running + load().queued, 0U);
    ASSERT_FALSE(scheduler->has_news(member.index));
  }
}

}  // namespace
}  // namespace tilegate::pool
