#pragma once

// Parts of a policy as the commands show them.

#include <optional>
#include <string>
#include <vector>

#include "cli/json.hpp"
#include "policy/write.hpp"
#include "tilegate/decision.hpp"

namespace tilegate::cli {

/// `a, b, c and 12 more`
std::string some_of(const std::vector<std::string>& names);
/// `policy.yaml:12`
std::string place_text(const Origin& origin);
/// `10.0.0.0/8 in imagery`
std::string scope_text(const Rule& rule);
/// `all day` or `22:00-06:00`
std::string hours_text(const std::optional<Hours>& hours);
/// A line for each limit, such as `500000 per day`, or else `unlimited` or `disallowed`.
std::vector<std::string> limit_lines(const Allowance& allowance, bool disallowed);

/// `Gold: its own quota_tier`: the caller's tier, and which step of the precedence gave it.
std::string source_text(const Decision& decision);

using policy_file::range_json;
using policy_file::rule_json;

}  // namespace tilegate::cli
