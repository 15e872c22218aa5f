#pragma once

// The policies that an audit trail has kept. Every call blocks on the disk, and may throw `Error`.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tilegate/cost/cost_model.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::admin {

/// Throws if the folder is no audit trail.
void require_audit_folder(const std::filesystem::path& audit);

/// Loads one version, and checks it against its digest. `host_model` stands in for the host's own
/// cost models; the default prices everything at 0.
std::shared_ptr<const Policy> load_recorded_policy(
    const std::filesystem::path& audit, const std::string& version,
    std::shared_ptr<const CostModel> host_model = {});

/// A version, and when it was in force: from `from` up to, but not including, `until`.
struct PolicyTerm {
  std::string version;
  Micros from = INT64_MIN;
  Micros until = INT64_MAX;
};

/// Oldest first. If old days have been deleted, the first term has no known start.
std::vector<PolicyTerm> policy_terms(const std::filesystem::path& audit);

}  // namespace tilegate::admin
