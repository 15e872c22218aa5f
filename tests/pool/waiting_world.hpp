#pragma once

#include <deque>
#include <optional>

#include "core/world.hpp"
#include "tilegate/queue.hpp"

namespace tilegate::test {

/// Writes down what observers are told.
class EventLog final : public Observer {
 public:
  void on_decision(const Decision& decision) noexcept override {
    events.emplace_back(to_string(decision.outcome()));
  }
  void on_refusal(const Decision& /*decision*/, const Caller& caller,
                  const MapRequest* /*request*/) noexcept override {
    events.push_back(fmt::format("refused {}", caller.name));
  }
  void on_refund(const Decision& /*decision*/, Price refunded) noexcept override {
    events.push_back(fmt::format("refund {}", refunded.quota));
  }
  void on_slot_release(const Decision& /*decision*/, Micros held) noexcept override {
    events.push_back(fmt::format("held {} s", held / kSecond));
  }

  std::vector<std::string> events;
};

/// A request on its way.
struct Asked {
  std::optional<Outcome> outcome() const {
    return admission ? std::optional(admission->outcome()) : std::nullopt;
  }

  WaitHandle handle;
  std::optional<Admission> admission;
};

/// `gold`, with waiting on.
inline PolicyDefinition patient(Allowance allowance, Micros max_wait = 10 * kSecond) {
  PolicyDefinition definition = gold(std::move(allowance));
  definition.defaults.max_wait = max_wait;
  return definition;
}

/// `gold` with a large bucket, and a pool without a reserve for the domain `maps`.
inline PolicyDefinition pooled(std::int64_t slots) {
  PolicyDefinition definition = gold(bucket_of(Rate::per_day(1), 1000));
  definition.pools = {{"renderer", slots, 0}};
  definition.domains[0].settings.pool = Setting{"renderer"};
  return definition;
}

/// A gate and a queue that has no thread.
struct WaitingWorld : World {
  explicit WaitingWorld(PolicyDefinition definition,
                        std::shared_ptr<CounterStore> store = std::make_shared<MemoryStore>(),
                        const std::string& pools_file = "",
                        const std::shared_ptr<EventLog>& observer = std::make_shared<EventLog>())
      : World(std::move(definition), std::move(store), {observer}),
        log(observer),
        queue({pools_file, false, clock, false}) {}

  Asked& ask(Units cost = 1, const WaitOptions& options = {}, const Caller& caller = {"acme"},
             std::string_view domain = "maps") {
    Asked& one = asked.emplace_back();
    one.handle = queue.admit_or_wait(gate, caller, domain, costing(cost), options, keep_in(one));
    return one;
  }

  static Queue::Callback keep_in(Asked& one) {
    return [&one](Admission admission) {
      EXPECT_FALSE(one.admission) << "the callback ran twice";
      one.admission = std::move(admission);
    };
  }

  /// Lets time pass as the queue's thread would.
  void pass(Micros duration) {
    const Micros end = clock->now().monotonic + duration;
    for (auto due = queue.run_due(); clock->now().monotonic < end; due = queue.run_due()) {
      clock->set(std::min(due.value_or(end), end));
    }
  }

  PoolStatus pool() const { return queue.pools(*gate.policy()).at(0); }
  /// What is missing from acme's bucket.
  Units spent() const { return gate.balance({"acme"}, "maps").balances()[0].used; }

  std::shared_ptr<EventLog> log;
  std::deque<Asked> asked;
  Queue queue;
};

}  // namespace tilegate::test
