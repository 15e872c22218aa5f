#pragma once

// Finds the parts of a policy by the names that an operator gives.

#include <string>
#include <string_view>

#include "tilegate/policy/policy.hpp"

namespace tilegate::admin {

/// The consumer that has this name, id or username; null if the policy lists none.
const detail::Account* find_account(const Policy& policy, const std::string& name);
/// The domain that a gate would use for this name; null if there is none.
const detail::ResolvedDomain* find_domain(const Policy& policy, std::string_view name);
/// Null if there is none.
const detail::ResolvedChannel* find_channel(const Policy& policy, std::string_view name);

/// The domain of this name, or the only one if `name` is empty. Throws `Error` otherwise.
const detail::ResolvedDomain& choose_domain(const Policy& policy, const std::string& name);
/// The rules for consumers that the policy does not list: those of `tier`, or else of the default
/// tier. Throws `Error` if the policy has no such tier.
const detail::Plan* unlisted_plan(const Policy& policy, const std::string& tier);

}  // namespace tilegate::admin
