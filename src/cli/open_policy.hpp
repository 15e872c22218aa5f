#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tilegate/clock.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::cli {

/// Loads a file, or standard input for `-`. Null if it has errors, which `diagnostics` then holds.
std::shared_ptr<const Policy> try_policy(const std::string& path, Diagnostics& diagnostics);

/// The same, but prints the policy's errors and fails.
std::shared_ptr<const Policy> open_policy(const std::string& path);

/// The real library on a policy, with a clock and counters that nobody else sees.
class Sandbox {
 public:
  /// Prints the policy's errors, if it has any, and fails.
  explicit Sandbox(const std::string& policy_path);

  const Policy& policy() const { return *policy_; }
  const http::Filter& filter() const { return filter_; }
  FakeClock& clock() { return *clock_; }

 private:
  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>();
  std::shared_ptr<const Policy> policy_;
  http::Filter filter_;
};

/// Fails if more than one input is `-`.
void refuse_two_standard_inputs(const std::vector<std::string>& paths);

}  // namespace tilegate::cli
