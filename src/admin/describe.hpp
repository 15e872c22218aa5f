#pragma once

// Parts of a policy and of a decision, in words for an operator.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/decision.hpp"

namespace tilegate::admin {

/// `policy.yaml:12`
std::string place_text(const Origin& origin);
/// `10.0.0.0/8 in imagery`
std::string scope_text(const Rule& rule);
std::string scope_text(const ApiKey& key);
/// `all day` or `22:00-06:00`
std::string hours_text(const std::optional<Hours>& hours);
/// `500000 per day`
std::string quota_text(const Quota& quota);
/// A line for each limit, such as `500000 per day`, or else `unlimited` or `disallowed`.
std::vector<std::string> limit_lines(const Allowance& allowance, bool disallowed);

/// A line for each that is set, such as `waits up to 20s`.
std::vector<std::string> queueing_lines(const Queueing& queueing);

/// `quota_tier`: a step of the precedence, as JSON names it.
std::string_view source_name(detail::PlanSource source);
/// `Gold: its own quota_tier`: the caller's tier, and which step of the precedence gave it.
std::string source_text(const Decision& decision);
/// `the caller's quota of 1000 a day`
std::string balance_name(const Balance& balance);

}  // namespace tilegate::admin
