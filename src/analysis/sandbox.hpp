#pragma once

#include <memory>
#include <utility>

#include "tilegate/clock.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::analysis {

/// A real filter on a policy, with a clock, counters and a queue of its own.
class Sandbox {
 public:
  Sandbox(std::shared_ptr<const Policy> policy, http::FilterOptions options)
      : policy_(std::move(policy)),
        filter_(
            std::make_shared<Gate>(policy_, std::make_shared<MemoryStore>(), GateOptions{clock_}),
            with_own_queue(std::move(options))) {}

  const Policy& policy() const { return *policy_; }
  const http::Filter& filter() const { return filter_; }
  FakeClock& clock() { return *clock_; }

 private:
  http::FilterOptions with_own_queue(http::FilterOptions options) const {
    options.queue =
        std::make_shared<Queue>(QueueOptions{"", false, clock_, /*start_thread=*/false});
    return options;
  }

  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>();
  std::shared_ptr<const Policy> policy_;
  http::Filter filter_;
};

}  // namespace tilegate::analysis
