#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "remote/faulty_store.hpp"
#include "store/remote/decorate.hpp"
#include "support/redis_server.hpp"
#include "tilegate/store/conformance/charges.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::remote {

using conformance::anonymous;
using conformance::bucket_of;
using conformance::channel;
using conformance::consumer;
using conformance::Party;
using conformance::quota_of;
using conformance::utc;
using test::TempDir;
using testing_support::wait_until;

/// `network` behind what the options of a Redis URL ask for.
inline std::shared_ptr<CounterStore> decorated(const std::shared_ptr<detail::LeasingStore>& network,
                                               const std::string& options) {
  detail::StoreUrl url = detail::StoreUrl::parse("redis://unused?" + options).value();
  const DecoratorOptions decorators = take_decorator_options(url);
  if (!url.finish().ok()) throw std::invalid_argument(url.finish().ToString());
  return decorate(network, decorators).value();
}

inline Units meter_in(CounterStore& store, Month month, std::string_view name,
                      std::string_view domain = "maps") {
  const std::vector<Usage> rows = store.admin()->usage(month).value();
  for (const Usage& row : rows) {
    if (row.consumer == name && row.domain == domain) return row.used;
  }
  return 0;
}

[[noreturn]] inline void crash() {
  kill(getpid(), SIGKILL);
  _exit(1);
}

/// Runs `work` in a forked child, which is then killed with whatever it still holds.
inline void in_killed_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    if (testing::Test::HasFailure()) _exit(1);
    crash();
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "the child failed";
}

inline long thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

/// Processes in front of one store, on a fake clock, with upkeep in the test's hands.
class DecoratorTest : public testing::Test {
 protected:
  using Store = std::shared_ptr<CounterStore>;

  explicit DecoratorTest(Store real = std::make_shared<MemoryStore>()) : truth(std::move(real)) {}

  /// What one more process would open.
  Store open(const std::string& options = "") const {
    return decorated(network, "upkeep=host&" + options);
  }
  std::string fallback() const { return "fallback=file:" + folder.path("local"); }

  Charge charge_of(const Party& caller, Units cost = 1, FailMode mode = FailMode::open,
                   const std::optional<Party>& shared = std::nullopt) const {
    Charge charge = conformance::make_charge(clock.now(), caller, cost, "maps", shared);
    charge.on_failure = mode;
    return charge;
  }

  /// How many of `tries` requests of one unit are charged.
  int served(const Store& store, const Party& caller, int tries, FailMode mode = FailMode::open,
             const std::optional<Party>& shared = std::nullopt) const {
    const Charge charge = charge_of(caller, 1, mode, shared);
    int count = 0;
    for (int i = 0; i < tries; ++i) count += store->charge(charge).status == ChargeStatus::charged;
    return count;
  }

  /// Lets time pass, with upkeep ten times a second.
  void idle(const std::vector<Store>& stores, Micros duration = 2 * kSecond) {
    for (Micros passed = 0; passed < duration; passed += kSecond / 10) {
      clock.advance(kSecond / 10);
      for (const Store& store : stores) store->upkeep(clock.now());
    }
  }

  AllowanceState true_state(const Party& party) const {
    Charge charge = charge_of(party, 0);
    charge.intent = Intent::read;
    const Receipt receipt = truth->charge(charge);
    if (receipt.states.empty()) throw std::runtime_error("the store gave no balance");
    return receipt.states[0];
  }
  Units used(const Party& party) const { return true_state(party).quotas[0].used; }
  Units meter(std::string_view name = "acme", Month month = Month::of(2026, 6)) const {
    true_state(consumer("reader", {}));  // Follows any refund that is on its way.
    return meter_in(*truth, month, name);
  }

  FakeClock clock{utc(2026, 6, 15, 12)};
  const TempDir folder;
  const Store truth;
  const std::shared_ptr<FaultyStore> network = std::make_shared<FaultyStore>(truth);
};

}  // namespace tilegate::remote
