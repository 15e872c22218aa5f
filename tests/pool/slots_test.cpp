// Waiting for a slot, in one process.

#include <atomic>
#include <thread>

#include "pool/waiting_world.hpp"

namespace tilegate::test {
namespace {

using testing::ElementsAre;

TEST(Slots, FinishingFreesASlotAndSettlingDoesNot) {
  WaitingWorld world(pooled(1));
  Asked& first = world.ask();
  const Asked& second = world.ask();
  EXPECT_EQ(world.ask(1, {}, {"acme"}, "imagery").outcome(), Outcome::allowed);
  first.admission->settle({200});
  world.pass(2 * kSecond);
  ASSERT_FALSE(second.admission);
  EXPECT_EQ(world.pool().oldest_hold, 2 * kSecond);
  first.admission.reset();
  world.pass(0);
  EXPECT_EQ(second.admission.value().pool_wait(), 2 * kSecond);
  EXPECT_EQ(second.admission->pool(), "renderer");
  EXPECT_THAT(world.log->events, ElementsAre("allowed", "allowed", "held 2 s", "allowed"));
}

TEST(Slots, RequestThatGetsNoSlotIsOverloadedAndNotBilled) {
  WaitingWorld world(pooled(1));
  world.ask(1);
  const Asked& late = world.ask(5);
  world.pass(20 * kSecond - 1);
  ASSERT_FALSE(late.admission);
  world.pass(1);
  ASSERT_EQ(late.outcome(), Outcome::overloaded);
  EXPECT_EQ(http::status(*late.admission), 429);
  EXPECT_EQ(headers_of(*late.admission)["Retry-After"], "1");
  EXPECT_EQ(headers_of(*late.admission)["Server-Timing"], "tilegate;dur=20000");
  EXPECT_EQ(world.metered(), 1);
  EXPECT_EQ(world.spent(), 1);
  EXPECT_EQ(world.pool().queue_length, 0);
  EXPECT_THAT(world.log->events, ElementsAre("allowed", "overloaded", "refused acme"));
}

TEST(Slots, PoolsWaitBeginsWhenTheBucketsHasEnded) {
  PolicyDefinition definition = pooled(1);
  definition.tiers[0].rules = always(bucket_of(Rate::per_second(1), 5));
  definition.defaults.max_wait = 5 * kSecond;
  WaitingWorld world(definition);
  Asked& first = world.ask(5);
  const Asked& second = world.ask(5);
  world.pass(4 * kSecond);
  EXPECT_EQ(world.pool().queue_length, 0);
  world.pass(20 * kSecond);
  first.admission->finish();
  world.pass(0);
  EXPECT_EQ(second.admission.value().bucket_wait(), 5 * kSecond);
  EXPECT_EQ(second.admission->pool_wait(), 19 * kSecond);
}

TEST(Slots, CancelledRequestLeavesTheQueue) {
  WaitingWorld world(pooled(1));
  Asked& first = world.ask();
  const Asked& second = world.ask();
  first.admission->finish();  // The slot is the second's, which has not heard of it yet.
  const Asked& third = world.ask();
  second.handle.cancel();
  world.pass(0);
  EXPECT_EQ(second.outcome(), Outcome::cancelled);
  EXPECT_EQ(third.outcome(), Outcome::allowed);
  EXPECT_EQ(world.metered(), 2);
}

TEST(Slots, CacheHitTakesNoSlotAndAMissWaitsForOne) {
  PolicyDefinition definition = pooled(1);
  definition.pools[0].max_queue = 0;
  WaitingWorld world(definition);
  Asked& holder = world.ask();
  Asked& hit = world.ask(2, {kHour, true});
  ASSERT_TRUE(hit.admission.value().needs_slot());
  hit.admission->finish();

  const auto miss = [&]() -> Asked& {
    Asked& again = world.asked.emplace_back();
    Queue::wait_for_slot(*std::move(world.ask(4, {kHour, true}).admission), {},
                         world.keep_in(again));
    return again;
  };
  EXPECT_EQ(miss().outcome(), Outcome::overloaded);
  holder.admission->release_slot();
  EXPECT_FALSE(miss().admission.value().needs_slot());
  EXPECT_EQ(world.pool().slots_in_use, 1);
  EXPECT_EQ(world.metered(), 7);
  EXPECT_THAT(world.log->events, ElementsAre("allowed", "allowed", "overloaded", "refused acme",
                                             "held 0 s", "allowed"));
}

TEST(Slots, HungRendererLosesItsSlotAndIsLogged) {
  PolicyDefinition definition = pooled(1);
  definition.pools[0].max_hold = 5 * kSecond;
  WaitingWorld world(definition);
  Asked& hung = world.ask();
  const Asked& next = world.ask();
  const Asked& last = world.ask();
  world.pass(6 * kSecond);
  EXPECT_EQ(next.outcome(), Outcome::allowed);
  hung.admission->finish();
  world.pass(0);
  EXPECT_EQ(last.outcome(), std::nullopt);
  std::string logged;
  world.queue.write_log([&](LogLevel, std::string_view line) { logged += line; });
  EXPECT_THAT(logged, testing::HasSubstr("max_hold"));
  EXPECT_EQ(world.pool().expired_holds, 1U);
}

TEST(Slots, ReloadResizesAPoolUnderThoseThatWaitOrRemovesIt) {
  WaitingWorld world(pooled(1));
  for (int i = 0; i < 4; ++i) world.ask();
  world.gate.replace_policy(build(pooled(3)));
  world.queue.resize_pools(*world.gate.policy());
  world.pass(0);
  EXPECT_EQ(world.pool().slots_in_use, 3);

  world.gate.replace_policy(build(gold({})));
  EXPECT_EQ(world.ask().outcome(), Outcome::allowed);
  world.asked[0].admission.reset();
  world.pass(0);
  EXPECT_EQ(world.asked[3].outcome(), Outcome::allowed);
}

TEST(Slots, ShadowModeTakesNoSlotButMeasuresItsTime) {
  PolicyDefinition definition = pooled(1);
  definition.defaults.enforce_percent = 0;
  WaitingWorld world(definition);
  world.ask();
  Asked& second = world.ask();
  world.pass(3 * kSecond);
  second.admission.value().finish();
  EXPECT_THAT(world.log->events, ElementsAre("allowed", "allowed", "held 3 s"));
}

TEST(Slots, AnonymousCallersTakeTheirTiersLimitsOneByOne) {
  PolicyDefinition definition = pooled(8);
  definition.tiers[0].queueing.max_concurrent = 2;
  definition.anonymous.entitlement.tier = "Gold";
  WaitingWorld world(definition);
  for (int i = 0; i < 6; ++i) world.ask(1, {}, {"", ip(i < 3 ? "192.0.2.1" : "192.0.2.2")});
  EXPECT_EQ(world.pool().slots_in_use, 4);
}

TEST(Slots, ThreadsThatBlockCancelAndRaceNeverExceedThePool) {
  PolicyDefinition definition = pooled(2);
  definition.tiers[0].rules = always({});
  definition.pools[0].max_wait = kMinute;
  const Gate gate(build(definition), std::make_shared<MemoryStore>());
  Queue queue;
  std::atomic<int> running{0};
  std::atomic<Units> served{0};
  const auto work = [&] {
    for (int i = 0; i < 200; ++i) {
      const auto refund = [](Admission admission) { admission.settle({499, true, false}); };
      queue.admit_or_wait(gate, {"acme"}, "maps", costing(1), {}, refund).cancel();
      const Admission admission = queue.admit_or_wait(gate, {"acme"}, "maps", costing(1));
      served += admission.allowed() ? 1 : 0;
      EXPECT_LE(++running, 2);
      std::this_thread::yield();
      --running;
    }
  };
  std::array<std::thread, 6> threads;
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
  queue.close();
  EXPECT_EQ(served, 1200);
  EXPECT_EQ(queue.pools(*gate.policy())[0].slots_in_use, 0);
  const Month month = Calendar().month(gate.clock().now().unix_seconds());
  EXPECT_EQ(gate.store().admin()->usage(month).value().at(0).used, 1200);
}

TEST(Slots, BlockingCallEndsWhenTheClientHasLeft) {
  const Gate gate(build(pooled(1)), std::make_shared<MemoryStore>());
  Queue queue;
  const Admission holder = queue.admit_or_wait(gate, {"acme"}, "maps", costing(1));
  const WaitOptions options = {kHour, false, 0, [] { return true; }};
  EXPECT_EQ(queue.admit_or_wait(gate, {"acme"}, "maps", costing(1), options).outcome(),
            Outcome::cancelled);
}

}  // namespace
}  // namespace tilegate::test
