#pragma once

#include <memory>
#include <utility>

#include "tilegate/clock.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::analysis {

/// A real filter on a policy, with a clock and counters of its own.
class Sandbox {
 public:
  Sandbox(std::shared_ptr<const Policy> policy, http::FilterOptions options)
      : policy_(std::move(policy)),
        filter_(
            std::make_shared<Gate>(policy_, std::make_shared<MemoryStore>(), GateOptions{clock_}),
            std::move(options)) {}

  const Policy& policy() const { return *policy_; }
  const http::Filter& filter() const { return filter_; }
  FakeClock& clock() { return *clock_; }

 private:
  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>();
  std::shared_ptr<const Policy> policy_;
  http::Filter filter_;
};

}  // namespace tilegate::analysis
