#pragma once

// Finds the parts of a policy by the names that an operator gives.

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>

#include "admin/error.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::admin {

/// The consumer that has this name, id or username; null if the policy lists none.
const detail::Account* find_account(const Policy& policy, const std::string& name);
/// What the bills of that consumer go by; the name itself if the policy lists none.
std::string consumer_id_of(const Policy& policy, const std::string& name);

/// One of a consumer's `keys`, by its name. Throws if there is no such consumer or key.
detail::KeyHolder find_key(const Policy& policy, const std::string& consumer,
                           const std::string& name);
/// Null if there is none.
const detail::ResolvedChannel* find_channel(const Policy& policy, std::string_view name);

/// The domain of this name, or the only one if `name` is empty. Throws `Error` otherwise.
const detail::ResolvedDomain& choose_domain(const Policy& policy, const std::string& name);
/// The rules for consumers that the policy does not list: those of `tier`, or else of the default
/// tier. Throws `Error` if the policy has no such tier.
const detail::Plan* unlisted_plan(const Policy& policy, const std::string& tier);

/// Something that names a tier, and so keeps it from being deleted.
struct TierUser {
  std::string_view kind;  ///< `consumer`, `group`, `channel`, `anonymous` or `default_tier`.
  std::string_view name = {};
  std::string_view domain = {};  ///< Of a channel.
  std::string_view key = {};     ///< Set if it is one of the consumer's keys that names the tier.
};

/// Calls `visit` with the tier's name for each of them, consumers first.
void for_each_tier_user(const Policy& policy,
                        absl::FunctionRef<void(std::string_view, const TierUser&)> visit);

/// For a consumer or a domain, as `kind` says, that the policy does not have and that has no bill
/// for `when`. Without it, a mistyped name would look like a time without use.
Error unknown_name(std::string_view kind, const std::string& name, std::string_view when);

}  // namespace tilegate::admin
