// Waiting for a bucket.

#include "pool/waiting_world.hpp"
#include "remote/fixture.hpp"

namespace tilegate::test {
namespace {

using testing::ElementsAre;

const Allowance kOneASecond = bucket_of(Rate::per_second(1), 2);

TEST(Waiting, RequestsPassInOrderAtTheBucketsRate) {
  WaitingWorld world(patient(kOneASecond, 3 * kSecond));
  for (int i = 0; i < 6; ++i) world.ask();
  EXPECT_EQ(world.asked[1].outcome(), Outcome::allowed);
  EXPECT_EQ(headers_of(*world.asked[1].admission).count("Server-Timing"), 0U);
  EXPECT_EQ(world.asked[5].outcome(), Outcome::rate_limited);
  EXPECT_EQ(world.asked[5].admission->retry_after(), 4);
  EXPECT_EQ(world.queue.waiting_units(), 3U);
  for (std::size_t second = 1; second <= 3; ++second) {
    const Asked& next = world.asked[1 + second];
    world.pass(kSecond - 1);
    ASSERT_FALSE(next.admission);
    world.pass(1);
    ASSERT_EQ(next.outcome(), Outcome::allowed);
    EXPECT_EQ(headers_of(*next.admission)["Server-Timing"],
              fmt::format("tilegate;dur={}000", second));
  }
  EXPECT_EQ(world.metered(), 5);
  EXPECT_EQ(world.queue.waiting_units(), 0U);
}

TEST(Waiting, TierOverridesTheDomainAndTheHostOnlyShortens) {
  PolicyDefinition definition = patient(kOneASecond, 0);
  definition.tiers[0].queueing.max_wait = 2 * kSecond;
  WaitingWorld world(definition);
  world.ask(2);
  EXPECT_EQ(world.ask(2, {kSecond}).outcome(), Outcome::rate_limited);
  EXPECT_EQ(world.ask(2).outcome(), std::nullopt);
  EXPECT_EQ(world.ask(1, {kHour}).outcome(), Outcome::rate_limited);
}

TEST(Waiting, ExhaustedQuotaIsBlamedThoughTheBucketIsShortToo) {
  WaitingWorld world(patient({kOneASecond.bucket, {Quota{3}}}));
  world.ask(2);
  EXPECT_EQ(world.ask(2).outcome(), Outcome::quota_exhausted);
}

TEST(Waiting, ClientThatLeavesIsNotBilledAndIsNoRefusal) {
  WaitingWorld world(patient(kOneASecond));
  world.ask(2);
  Asked& leaving = world.ask(2);
  world.pass(kSecond);
  leaving.handle.cancel();
  leaving.handle.cancel();
  EXPECT_EQ(leaving.outcome(), Outcome::cancelled);
  EXPECT_EQ(leaving.admission->waited(), kSecond);
  EXPECT_EQ(world.metered(), 2);
  EXPECT_EQ(world.spent(), 1);
  EXPECT_THAT(world.log->events, ElementsAre("allowed", "cancelled"));
  EXPECT_EQ(world.queue.run_due(), std::nullopt);
}

TEST(Waiting, CancellingAfterTheEndChangesNothing) {
  WaitingWorld world(patient(kOneASecond));
  world.ask(2);
  const Asked& served = world.ask();
  world.pass(kSecond);
  served.handle.cancel();
  EXPECT_EQ(served.outcome(), Outcome::allowed);
  EXPECT_EQ(world.metered(), 3);
}

TEST(Waiting, ShadowModeReportsTheWaitAndDoesNotImposeIt) {
  PolicyDefinition definition = patient(kOneASecond, 3 * kSecond);
  definition.defaults.enforce_percent = 0;
  WaitingWorld world(definition);
  world.ask(2);
  const Admission& spared = world.ask(2).admission.value();
  EXPECT_EQ(spared.unenforced_wait(), 2 * kSecond);
  EXPECT_EQ(spared.waited(), 0);
  EXPECT_EQ(spared.unenforced(), std::nullopt);
  EXPECT_EQ(world.ask(2).admission.value().unenforced(), Outcome::rate_limited);
}

TEST(Waiting, CallerThatWouldOccupyTheHostsWorkersIsRefusedAndKeepsItsTokens) {
  WaitingWorld world(patient(kOneASecond));
  world.ask(2);
  for (int i = 0; i < 3; ++i) ASSERT_EQ(world.ask(1, {kHour, false, 4}).outcome(), std::nullopt);
  const Asked& refused = world.ask(1, {kHour, false, 4});
  ASSERT_EQ(refused.outcome(), Outcome::rate_limited);
  EXPECT_EQ(refused.admission->retry_after(), 4);
  EXPECT_EQ(refused.admission->price().bucket, 1);
  EXPECT_EQ(world.spent(), 5);
  EXPECT_EQ(world.metered(), 5);
}

TEST(Waiting, ClosingRefusesThoseThatWaitAndBillsThemNothing) {
  WaitingWorld world(patient(kOneASecond));
  world.ask(2);
  const Asked& waiting = world.ask();
  world.queue.close();
  EXPECT_EQ(waiting.outcome(), Outcome::overloaded);
  EXPECT_EQ(world.ask().outcome(), Outcome::rate_limited);
  EXPECT_EQ(world.metered(), 2);
}

TEST(Waiting, ReleasedCallsNeverWaitAndSaySoOnce) {
  std::vector<std::string> lines;
  const Gate gate(build(patient(kOneASecond)), std::make_shared<MemoryStore>(),
                  {std::make_shared<FakeClock>(), {}, [&](LogLevel, std::string_view line) {
                     lines.emplace_back(line);
                   }});
  gate.balance({"acme"}, "maps");
  EXPECT_THAT(lines, testing::IsEmpty());
  EXPECT_TRUE(gate.admit({"acme"}, "maps", costing(2)).allowed());
  EXPECT_EQ(gate.admit({"acme"}, "maps", costing(1)).outcome(), Outcome::rate_limited);
  EXPECT_THAT(lines, ElementsAre(testing::HasSubstr("admit_or_wait")));
}

/// Written before there were reservations.
class UnreservingStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override {
    Charge known = charge;
    known.max_wait = 0;
    return counters_.charge(known);
  }
  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {
    ADD_FAILURE() << "nothing is to be given back";
  }

 private:
  MemoryStore counters_;
};

TEST(Waiting, StoreThatCannotReserveRefusesAsBefore) {
  WaitingWorld world(patient({kOneASecond.bucket, {Quota{100}}}),
                     std::make_shared<UnreservingStore>());
  world.ask(2);
  const Asked& refused = world.ask();
  ASSERT_EQ(refused.outcome(), Outcome::rate_limited);
  EXPECT_EQ(refused.admission->retry_after(), 1);
}

class WaitingOnARemoteStore : public remote::DecoratorTest {
 protected:
  static PolicyDefinition failing(FailMode mode) {
    PolicyDefinition definition = patient({kOneASecond.bucket, {Quota{100}}});
    definition.defaults.on_read_failure = mode;
    return definition;
  }
};

TEST_F(WaitingOnARemoteStore, RememberedRefusalDoesNotKeepALaterRequestFromWaiting) {
  WaitingWorld world(patient(kOneASecond, kSecond), open("refusal_cache=1s"));
  world.ask(2);
  EXPECT_EQ(world.ask(2).outcome(), Outcome::rate_limited);
  EXPECT_EQ(world.ask(2).outcome(), Outcome::rate_limited);
  EXPECT_EQ(world.gate.store().activity().cached_refusals, 1U);
  const Asked& smaller = world.ask(1);
  world.pass(kSecond);
  EXPECT_EQ(smaller.outcome(), Outcome::allowed);
}

TEST_F(WaitingOnARemoteStore, EachFailModeKeepsItsMeaning) {
  network->fault = remote::Fault::down;
  WaitingWorld open_world(failing(FailMode::open), open());
  for (int i = 0; i < 5; ++i) EXPECT_EQ(open_world.ask(2).outcome(), Outcome::allowed);
  WaitingWorld closed_world(failing(FailMode::closed), open());
  EXPECT_EQ(closed_world.ask().outcome(), Outcome::store_unavailable);

  WaitingWorld world(failing(FailMode::local), open());
  world.ask(2);
  const Asked& staying = world.ask(1);
  world.ask(2).handle.cancel();
  world.pass(kSecond);
  EXPECT_EQ(staying.admission.value().bucket_wait(), kSecond);
  EXPECT_EQ(world.gate.store().activity().journal_units, 3U);
  const Asked& next = world.ask(1);
  world.pass(kSecond);
  EXPECT_EQ(next.admission.value().bucket_wait(), kSecond);
}

}  // namespace
}  // namespace tilegate::test
