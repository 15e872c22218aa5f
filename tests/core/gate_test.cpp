#include <atomic>
#include <thread>

#include "core/world.hpp"

namespace tilegate::test {
namespace {

TEST(Gate, WhatCanNeverFitIsTooExpensiveAndOffersNoWait) {
  PolicyDefinition definition = gold(bucket_of(Rate::per_second(1), 3));
  definition.domains[1].settings.cost.emplace().max_cost = 2;
  const World world(definition);
  const Admission above_burst = world.admit(4);
  EXPECT_EQ(http::status(above_burst), 422);
  EXPECT_EQ(above_burst.ceiling(), 3);
  EXPECT_EQ(above_burst.retry_after(), std::nullopt);
  EXPECT_EQ(world.gate.admit({"acme"}, "imagery", costing(3)).ceiling(), 2);
  EXPECT_EQ(world.gate.admit({"acme"}, "maps", RequestKind::coverage).reason(),
            "The size is not known.");
  EXPECT_EQ(world.metered(), 0);
}

TEST(Gate, EmptyBucketAskedEveryMillisecondKeepsItsFractions) {
  const World world(gold(bucket_of(Rate::per_second(1), 5)));
  ASSERT_TRUE(world.admit(5).allowed());
  int passed = 0;
  for (int millisecond = 1; millisecond <= 10'000; ++millisecond) {
    world.clock->advance(1000);
    passed += world.admit(1).allowed() ? 1 : 0;
  }
  EXPECT_EQ(passed, 10);
}

TEST(Gate, WaitIsRoundedUpAndRefusalsDoNotLengthenIt) {
  const World world(gold(bucket_of(Rate(100, 6 * kSecond), 100)));
  ASSERT_TRUE(world.admit(100).allowed());
  for (int i = 0; i < 100; ++i) ASSERT_EQ(world.admit(64).retry_after(), 4);
}

TEST(Gate, SteppingTheWallClockNeitherFillsNorBlocksABucket) {
  for (const Micros step : {kHour, -kHour}) {
    const World world(gold({Bucket{Rate::per_second(1), 5}, {{100, PeriodUnit::minute}}}));
    ASSERT_TRUE(world.admit(5).allowed());
    world.clock->step_wall(step);
    EXPECT_EQ(world.admit(1).retry_after(), 1);
    world.clock->advance(kSecond);
    EXPECT_TRUE(world.admit(1).allowed());
  }
}

TEST(Gate, ConsumersRefusalComesFirstAndTheWaitIsTheLongest) {
  PolicyDefinition definition = gold(bucket_of(Rate::per_second(1), 5));
  definition.domains[0].channels = {{"tiles", "/tiles"}};
  definition.domains[0].channels[0].entitlement.rules = always(quota_of(5, PeriodUnit::hour));
  const World world(definition);
  ASSERT_TRUE(world.admit_on_channel(5).allowed());
  const Admission own = world.admit_on_channel(1);
  EXPECT_EQ(own.outcome(), Outcome::rate_limited);
  EXPECT_EQ(own.scope(), Scope::consumer);
  EXPECT_EQ(own.retry_after(), 3600);

  const Admission shared = world.admit_on_channel(1, {"other", {}, "Gold"});
  EXPECT_EQ(shared.outcome(), Outcome::quota_exhausted);
  EXPECT_EQ(shared.scope(), Scope::channel);
  EXPECT_EQ(headers_of(shared)["X-RateLimit-Remaining"], "5");
}

TEST(Gate, ReadingABalanceSpendsNothing) {
  const World world(gold(quota_of(5)));
  ASSERT_TRUE(world.admit(2).allowed());
  EXPECT_EQ(world.gate.balance({"acme"}, "maps").balances()[0].remaining, 3);
  EXPECT_EQ(world.metered(), 2);
}

TEST(Gate, ShadowedRefusalIsServedMeteredAndSpendsNoAllowance) {
  PolicyDefinition definition = gold(quota_of(5));
  definition.defaults.enforce_percent = 0;
  const World world(definition);
  EXPECT_EQ(world.admit(4).unenforced(), std::nullopt);
  const Admission spared = world.admit(3);
  EXPECT_TRUE(spared.allowed());
  EXPECT_EQ(spared.unenforced(), Outcome::quota_exhausted);
  EXPECT_EQ(spared.retry_after(), std::nullopt);
  EXPECT_EQ(spared.balances()[0].used, 4);
  EXPECT_EQ(world.admit(6).unenforced(), Outcome::too_expensive);
  EXPECT_EQ(world.metered(), 13);
  EXPECT_EQ(world.admit(1, {"stranger"}).outcome(), Outcome::unauthenticated);
}

TEST(Gate, RaisingTheEnforcedShareOnlyAddsConsumers) {
  const auto enforced_at = [](double percent) {
    PolicyDefinition definition = gold(quota_of(0));
    definition.defaults.enforce_percent = percent;
    const World world(definition);
    std::vector<int> enforced;
    for (int i = 0; i < 2000; ++i) {
      if (!world.admit(1, {std::to_string(i), {}, "Gold"}).allowed()) enforced.push_back(i);
    }
    return enforced;
  };
  const std::vector<int> canary = enforced_at(10);
  const std::vector<int> half = enforced_at(50);
  EXPECT_NEAR(static_cast<double>(canary.size()), 200, 50);
  EXPECT_NEAR(static_cast<double>(half.size()), 1000, 80);
  EXPECT_TRUE(std::includes(half.begin(), half.end(), canary.begin(), canary.end()));
}

TEST(Gate, WhenTheStoreIsDownReadsPassAndWritesAndCostlyRequestsDoNot) {
  PolicyDefinition definition = gold(quota_of(1000));
  definition.defaults.closed_above_cost = 50;
  const World world(definition, std::make_shared<DownStore>());
  Admission read = world.admit(50);
  EXPECT_TRUE(read.allowed());
  EXPECT_TRUE(read.degraded());
  EXPECT_EQ(headers_of(read), (Headers{{"Cache-Control", "private"},
                                       {"X-RateLimit-Cost", "50"},
                                       {"X-RateLimit-Policy", "Gold"}}));
  read.settle({500});
  EXPECT_EQ(headers_of(world.admit(51)),
            (Headers{{"Cache-Control", "no-store"}, {"Retry-After", "3"}}));
  EXPECT_EQ(http::status(world.gate.admit({"acme"}, "maps", RequestKind::write)), 503);
  EXPECT_EQ(http::status(world.gate.balance({"acme"}, "maps")), 503);
}

/// Answers when the test says so.
class PostponingStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override { return memory_.charge(charge); }
  void charge_async(const Charge& charge, Callback done) noexcept override {
    answer = [this, charge, done = std::move(done)] { done(memory_.charge(charge)); };
  }
  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    memory_.refund(charge, receipt, back);
  }

  std::function<void()> answer;

 private:
  MemoryStore memory_;
};

TEST(Gate, CallbackIsInlineOnALocalStore) {
  const World world(gold(quota_of(5)));
  int calls = 0;
  world.gate.admit({"acme"}, "maps", costing(2), [&](Admission done) { calls += done.allowed(); });
  EXPECT_EQ(calls, 1);
}

TEST(Gate, LateCallbackNeedsNeitherTheRequestNorTheGate) {
  const auto store = std::make_shared<PostponingStore>();
  std::optional<Admission> late;
  {
    const World world(gold(quota_of(5)), store);
    world.gate.admit({std::string("a name too long to be inline"), {}, "Gold"}, std::string("maps"),
                     costing(2), [&](Admission done) { late = std::move(done); });
  }
  ASSERT_FALSE(late);
  std::exchange(store->answer, {})();
  EXPECT_EQ(late->consumer(), "a name too long to be inline");
  late->settle({500});
  EXPECT_EQ(headers_of(*late)["X-Quota-Used"], "2");
}

TEST(Gate, ReloadingUnderLoadLosesNoCount) {
  PolicyDefinition definition = gold(quota_of(20'000));
  World world(definition);
  definition.tiers.push_back({"Silver", always(quota_of(20'000))});
  std::atomic<int> passed{0};
  std::atomic<int> running{4};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 6000; ++i) passed += world.admit(1).allowed() ? 1 : 0;
      --running;
    });
  }
  for (int reloads = 0; running > 0 || reloads < 2; ++reloads) {
    definition.consumers[0].entitlement.tier = reloads % 2 == 0 ? "Silver" : "Gold";
    world.gate.replace_policy(build(definition));
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(passed, 20'000);
  EXPECT_EQ(world.metered(), 20'000);
}

TEST(Gate, AReplacedPolicyCanBeFreedOnceNoAdmissionHasIt) {
  World world(gold(quota_of(5)));
  const std::weak_ptr<const Policy> first = world.gate.policy();
  std::optional<Admission> open = world.admit(1);
  world.gate.replace_policy(build(gold({})));
  EXPECT_FALSE(world.gate.core().free_replaced_policy());
  open.reset();
  EXPECT_FALSE(first.expired());  // A request's thread must not be the one to free it.
  EXPECT_TRUE(world.gate.core().free_replaced_policy());
  EXPECT_TRUE(first.expired());
  EXPECT_TRUE(world.admit(1).allowed());
}

TEST(Gate, ObserversHearPoliciesDecisionsAndRefunds) {
  struct Log : Observer {
    void on_decision(const Decision& decision) noexcept override {
      lines.emplace_back(to_string(decision.outcome()));
    }
    void on_refund(const Decision& decision, Price back) noexcept override {
      lines.push_back(fmt::format("{} back, {} kept", back.quota, decision.price().quota));
    }
    void on_policy(const Policy& /*policy*/) noexcept override { lines.emplace_back("policy"); }
    std::vector<std::string> lines;
  };
  const auto log = std::make_shared<Log>();
  World world(gold(quota_of(5)), std::make_shared<MemoryStore>(), {log});
  world.admit(5).settle({200, false, true, false, 2});
  world.admit(4);
  world.gate.balance({"acme"}, "maps");
  world.gate.replace_policy(build(gold({})));
  world.admit(1, {});
  EXPECT_THAT(log->lines, testing::ElementsAre("policy", "allowed", "3 back, 2 kept",
                                               "quota_exhausted", "policy", "unauthenticated"));
}

}  // namespace
}  // namespace tilegate::test
