#pragma once

// Policies from YAML or JSON. Needs `tilegate::tilegate`.

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tilegate/policy/policy.hpp"

namespace tilegate {

/// Members may be added at the end.
struct LoadOptions {
  /// Receives every error and warning, if set.
  Diagnostics* diagnostics = nullptr;
  /// Edits what was read before it is checked: to add a `CostModel`, or facts that the host knows.
  std::function<void(PolicyDefinition&)> amend = {};
  /// What messages call the text that `parse_policy` is given.
  std::string text_name = "<policy>";
};

/// Reads a policy file and those that it includes. Thread-safe; blocks on the disk. Fails with a
/// line for each error, which gives its file, line, column, cause and remedy.
absl::StatusOr<std::shared_ptr<const Policy>> load_policy(const std::string& path,
                                                          const LoadOptions& options = {});

/// The same from text. Its includes are relative to the working directory.
absl::StatusOr<std::shared_ptr<const Policy>> parse_policy(std::string_view text,
                                                           const LoadOptions& options = {});

}  // namespace tilegate
