#include "c/c_case.hpp"

namespace tilegate::test {
namespace {

class CWaiting : public CInterface {
 protected:
  CWaiting() {
    folder.write("policy.yaml",
                 std::string(kCPolicy) + "pool: one\npools: [{name: one, slots: 1}]\n");
    reopen();
    waiting.flags = TILEGATE_WAIT_NONE;
  }

  OwnedAdmission admit_or_wait() {
    return {tilegate_admit_or_wait(filter, &request, &waiting), tilegate_admission_free};
  }

  tilegate_wait_options waiting = sized<tilegate_wait_options>();
};

TEST_F(CWaiting, ASlotIsHeldUntilTheAdmissionFinishes) {
  const OwnedAdmission holder = admit_or_wait();
  EXPECT_STREQ(facts_of(holder).pool, "one");
  EXPECT_STREQ(facts_of(admit_or_wait()).outcome, "overloaded");
  tilegate_admission_finish(holder.get());
  EXPECT_EQ(headers_of(admit_or_wait())["X-Quota-Used"], "128");
}

TEST_F(CWaiting, ACancelledWaitCallsBackAndIsNotBilled) {
  const OwnedAdmission holder = admit_or_wait();
  tilegate_admission* ended = nullptr;
  const auto keep = [](void* place, tilegate_admission* admission) {
    *static_cast<tilegate_admission**>(place) = admission;
  };
  tilegate_wait* const wait =
      tilegate_admit_or_wait_async(filter, &request, nullptr, keep, static_cast<void*>(&ended));
  EXPECT_EQ(ended, nullptr);
  tilegate_wait_cancel(wait);
  tilegate_wait_free(wait);
  ASSERT_NE(ended, nullptr);
  EXPECT_STREQ(facts_of({ended, tilegate_admission_free}).outcome, "cancelled");
  EXPECT_EQ(headers_of(admit())["X-Quota-Used"], "128");
}

TEST_F(CWaiting, ABlockingCallEndsWhenTheClientHasLeft) {
  const OwnedAdmission holder = admit_or_wait();
  waiting.flags = 0;
  waiting.client_disconnected = [](void* /*context*/) { return true; };
  EXPECT_STREQ(facts_of(admit_or_wait()).outcome, "cancelled");
}

TEST_F(CWaiting, ADeferredSlotIsTakenOnlyWhenItIsAskedFor) {
  waiting.flags |= TILEGATE_WAIT_DEFER_SLOT;
  OwnedAdmission first = admit_or_wait();
  OwnedAdmission second = admit_or_wait();
  ASSERT_TRUE(tilegate_admission_needs_slot(second.get()));
  first.reset(tilegate_wait_for_slot(first.release(), &waiting));
  second.reset(tilegate_wait_for_slot(second.release(), &waiting));
  EXPECT_FALSE(tilegate_admission_answered(first.get()));
  EXPECT_EQ(tilegate_admission_status(second.get()), 429);
}

TEST_F(CWaiting, AnUnknownFlagIsRefused) {
  waiting.flags = 1U << 20;
  EXPECT_EQ(tilegate_admission_status(admit_or_wait().get()), 500);
}

TEST_F(CWaiting, SeveralProcessesNeedAFileToShareTheirPools) {
  options.flags = TILEGATE_OPEN_SEVERAL_PROCESSES;
  EXPECT_NE(reopen().find("pools=PATH"), std::string::npos);
}

}  // namespace
}  // namespace tilegate::test
