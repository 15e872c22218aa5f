#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/sandbox.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::cli {

/// Loads a file, or standard input for `-`. Null if it has errors, which `diagnostics` then holds.
std::shared_ptr<const Policy> try_policy(const std::string& path, Diagnostics& diagnostics);

/// The same, but prints the policy's errors and fails.
std::shared_ptr<const Policy> open_policy(const std::string& path);

/// The same, in a sandbox.
analysis::Sandbox open_sandbox(const std::string& path);

/// Fails if more than one input is `-`.
void refuse_two_standard_inputs(const std::vector<std::string>& paths);

}  // namespace tilegate::cli
