// A child may be forked at any moment of its parent's other threads.

#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "store/store_file.hpp"
#include "tilegate/gate.hpp"

namespace tilegate::conformance {
namespace {

class ForkTest : public StoreFileTest {
 protected:
  static std::shared_ptr<const Policy> roomy_policy() {
    PolicyDefinition definition;
    definition.consumers = {{"acme", {{}, always(quota_of(kPlenty))}}};
    return Policy::build(definition).value();
  }

  /// The child's exit status. One that hangs is ended by a signal.
  static int in_child(const std::function<bool()>& work) {
    return Child([&] {
             alarm(30);
             return work() ? 0 : 1;
           })
        .wait();
  }
};

TEST_F(ForkTest, LockThatTheParentHoldsIsFreeInTheChild) {
  detail::ForkSafeLock lock;
  const detail::ForkSafeLock::Holder held(lock);
  EXPECT_EQ(in_child([&] {
              const detail::ForkSafeLock::Holder again(lock);
              return true;
            }),
            0);
}

TEST_F(ForkTest, ChildDecidesWhileItsParentsThreadsWereDeciding) {
  options.sync = 0;
  options.deadline = 30 * kSecond;
  const Gate gate(roomy_policy(), open());
  // Threads take the gate's stripes in turn, so the last of these shares this thread's.
  for (int i = 0; i < 31; ++i) std::thread([&] { gate.policy(); }).join();
  std::atomic<bool> done{false};
  std::thread deciding([&] {
    while (!done) gate.policy();
  });
  int failures = 0;
  for (int i = 0; i < 100 && failures == 0; ++i) {
    failures += in_child([&] { return gate.admit({"acme"}, "", Tile{3}).allowed(); }) != 0 ? 1 : 0;
  }
  done = true;
  deciding.join();
  EXPECT_EQ(failures, 0);
}

TEST_F(ForkTest, ChildReplacesThePolicyWhileItsParentWasDoingSo) {
  struct Stalling final : Observer {
    void on_policy(const Policy& /*policy*/) noexcept override {
      if (!armed.exchange(false)) return;
      entered.set_value();
      release.get_future().wait();
    }
    std::atomic<bool> armed{false};
    std::promise<void> entered;
    std::promise<void> release;
  };
  const auto observer = std::make_shared<Stalling>();
  const std::shared_ptr<const Policy> policy = roomy_policy();
  Gate gate(policy, open(), {nullptr, {observer}});
  observer->armed = true;
  std::thread replacing([&] { gate.replace_policy(policy); });
  observer->entered.get_future().wait();
  EXPECT_EQ(in_child([&] {
              gate.replace_policy(policy);
              return true;
            }),
            0);
  observer->release.set_value();
  replacing.join();
}

}  // namespace
}  // namespace tilegate::conformance
