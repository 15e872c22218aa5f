#pragma once

// Unknown keys that read like a restriction. Skipping one with a warning would serve a caller whom
// the policy's author meant to shut out.

#include <cstdint>
#include <optional>
#include <string_view>

#include "policy/document.hpp"

namespace tilegate::policy_file {

struct Restriction {
  enum class Kind : std::uint8_t { disabling, expiry, addresses, referrers, limits, other };

  Kind kind;
  const TreeNode* key;  ///< The unknown key, or one nested under it.

  /// What to write instead. For `disabling` that depends on the place, so the caller passes it.
  std::string_view remedy(std::string_view how_to_disable) const;
};

/// The first restriction in an unknown key of `entry`, or in what is nested under that key. A value
/// that restricts nothing, as in `disabled: false` or `allowed_ips: []`, is none.
std::optional<Restriction> find_restriction(const TreeNode& entry, const TreeNode& key,
                                            const TreeNode& value);

/// The same for an unknown section of the top level. It passes over sections that are about
/// something else, such as Zato's connections, and values that are there for aliases to refer to.
std::optional<Restriction> find_restriction_in_section(const TreeNode& key, const TreeNode& value);

/// Whether a value such as `never` or `false` stands in place of a time.
bool means_never(std::string_view value);

/// Whether the entry has Zato's `should_delete: true`, or an `is_active` that is not true.
bool is_switched_off(const TreeNode& entry);

}  // namespace tilegate::policy_file
