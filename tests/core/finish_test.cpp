// An admission finishes exactly once, by a call or by its destructor, and observers hear of it.

#include <optional>

#include "core/world.hpp"

namespace tilegate::test {
namespace {

using testing::ElementsAre;

class Endings final : public Observer {
 public:
  void on_finish(const Decision& decision, const Result* result) noexcept override {
    heard.push_back(fmt::format("{} for {}, {}", to_string(decision.outcome()),
                                decision.price().quota, result != nullptr ? result->status : 0));
  }

  std::vector<std::string> heard;
};

/// Answers each charge when it is told to.
class DelayedStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override { return real_.charge(charge); }
  void charge_async(const Charge& charge, Callback done) noexcept override {
    answer = [this, charge, kept = std::move(done)] { kept(real_.charge(charge)); };
  }
  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    real_.refund(charge, receipt, back);
  }

  std::function<void()> answer;

 private:
  MemoryStore real_;
};

class Finish : public testing::Test {
 protected:
  const std::shared_ptr<Endings> endings = std::make_shared<Endings>();
  const std::shared_ptr<DelayedStore> store = std::make_shared<DelayedStore>();
  std::optional<World> world{std::in_place, gold(quota_of(10)), store, detail::Observers{endings}};
};

TEST_F(Finish, DestructorFinishesWhatWasAllowedOrRefusedButNoReadingOfABalance) {
  world->admit(7);
  world->admit(4);
  world->gate.balance({"acme"}, "maps");
  EXPECT_THAT(endings->heard, ElementsAre("allowed for 7, 0", "quota_exhausted for 4, 0"));
}

TEST_F(Finish, SettlingDoesNotFinishButItsResultIsPassedOn) {
  Admission admission = world->admit(7);
  admission.settle({404});
  EXPECT_THAT(endings->heard, ElementsAre());
  admission.finish();
  EXPECT_THAT(endings->heard, ElementsAre("allowed for 7, 404"));
}

TEST_F(Finish, NothingCountsAfterIt) {
  {
    Admission admission = world->admit(7);
    admission.finish();
    admission.finish();
    admission.settle({500});
  }
  EXPECT_THAT(endings->heard, ElementsAre("allowed for 7, 0"));
  EXPECT_EQ(world->admit(3).balances()[0].used, 10);
}

TEST_F(Finish, MovingHandsItOnAndAssigningFinishesWhatIsReplaced) {
  {
    Admission first = world->admit(1);
    Admission moved = std::move(first);
    EXPECT_THAT(endings->heard, ElementsAre());
    moved = world->admit(2);
    EXPECT_THAT(endings->heard, ElementsAre("allowed for 1, 0"));
  }
  EXPECT_THAT(endings->heard, ElementsAre("allowed for 1, 0", "allowed for 2, 0"));
}

TEST_F(Finish, CallbackFormFinishesOnceAfterTheStoreHasAnswered) {
  world->gate.admit({"acme"}, "maps", costing(5), [](Admission done) { done.settle({503}); });
  EXPECT_THAT(endings->heard, ElementsAre());
  store->answer();
  EXPECT_THAT(endings->heard, ElementsAre("allowed for 0, 503"));
}

TEST_F(Finish, AdmissionThatOutlivesItsGateTellsNobody) {
  Admission admission = world->admit(1);
  world.reset();
  admission.finish();
  EXPECT_THAT(endings->heard, ElementsAre());
}

}  // namespace
}  // namespace tilegate::test
