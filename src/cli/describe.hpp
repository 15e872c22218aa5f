#pragma once

// Parts of a policy as the commands show them.

#include <optional>
#include <string>
#include <vector>

#include "cli/json.hpp"
#include "tilegate/policy/definition.hpp"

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

/// These use the policy's own keys.
Json range_json(const Allowance& allowance, const std::optional<Hours>& hours, bool disallowed);
Json rule_json(const Rule& rule);

}  // namespace tilegate::cli
