#pragma once

// From a definition back to the policy file's own keys.

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "tilegate/policy/definition.hpp"

namespace tilegate::policy_file {

/// `300/second`, in the shortest unit that makes it whole.
std::string rate_text(Rate rate);
/// `20s`, `1m30s` or `250ms`.
std::string duration_text(Micros duration);
/// `09:30`, from minutes since midnight.
std::string time_of_day_text(int minutes);

nlohmann::ordered_json range_json(const Allowance& allowance, const std::optional<Hours>& hours,
                                  bool disallowed);
nlohmann::ordered_json rule_json(const Rule& rule);
nlohmann::ordered_json location_json(const LocationWeights& grid);

/// A top-level key that loading ignores. It lists the domains that have a `CostModel` of the host's
/// own, and null if the defaults have.
inline constexpr const char* kPricedByHost = "x-priced-by-host";

/// One JSON file that loads as a policy of the same version, unless it has a `CostModel` of the
/// host's own. It holds nothing that was skipped on loading, such as an enmasse file's passwords.
std::string write_policy(const PolicyDefinition& policy);

}  // namespace tilegate::policy_file
