#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilegate/policy/policy.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::admin {

struct DoctorOptions {
  std::string store;  ///< The URL.
  std::string audit;  ///< The audit folder; empty leaves it unchecked.
  /// The result of loading the policy; none leaves it unchecked.
  std::optional<absl::StatusOr<std::shared_ptr<const Policy>>> policy = {};
};

/// Checks a deployment. Blocks on the store and the disk. Whatever fails is one of the findings.
std::vector<HealthFinding> diagnose(const DoctorOptions& options);

}  // namespace tilegate::admin
