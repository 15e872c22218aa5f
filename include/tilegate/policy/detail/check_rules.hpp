#pragma once

// The errors that names, amounts and lists of rules can have.

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

inline bool has_control_character(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](char letter) {
    return static_cast<unsigned char>(letter) < ' ' || letter == '\x7F';
  });
}

/// `what` is such as "a tier's name".
inline void check_name(std::string_view name, std::string_view what, const Origin& origin,
                       Diagnostics& report) {
  if (name.empty()) {
    report.error(origin, fmt::format("{} is missing", what), "give one");
  } else if (name.size() > kMaxNameSize) {
    report.error(origin, fmt::format("{} has {} bytes", what, name.size()),
                 fmt::format("use at most {}", kMaxNameSize));
  } else if (has_control_character(name)) {
    report.error(origin, fmt::format("{} holds a control character", what),
                 "remove the line break, tab or other control character");
  }
}

/// `what` is such as "tiers".
inline void report_duplicate(std::string_view what, std::string_view name, const Origin& origin,
                             Diagnostics& report) {
  report.error(origin, fmt::format("two {} are named {}", what, quote(name)),
               "rename or remove one");
}

/// A NaN is out of any range.
template <typename Number, typename Bound>
void check_range(std::string_view key, Number value, Bound least, Number most, const Origin& origin,
                 Diagnostics& report) {
  if (value >= least && value <= most) return;
  report.error(origin, fmt::format("`{}` is {}", key, value),
               fmt::format("use a number from {} to {}", least, most));
}

inline void check_amount(Units amount, Units least, std::string_view what, const Origin& origin,
                         Diagnostics& report) {
  if (amount >= least && amount <= kMaxUnits) return;
  report.error(origin, fmt::format("`{}` is {}", what, amount),
               fmt::format("use a number from {} to 10^15", least));
}

inline void check_allowance(const Allowance& allowance, const Origin& origin, Diagnostics& report) {
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    if (!bucket->rate.valid()) {
      report.error(origin, "`rate` is out of range",
                   "use a rate above zero and at most 10^9 a second");
    }
    check_amount(bucket->burst, 1, "burst", origin, report);
    check_amount(bucket->overdraft, 0, "overdraft", origin, report);
  }
  if (allowance.quotas.size() > kMaxQuotas) {
    report.error(origin, fmt::format("an allowance has {} quotas", allowance.quotas.size()),
                 fmt::format("use at most {}", kMaxQuotas));
    return;
  }
  for (auto quota = allowance.quotas.begin(); quota != allowance.quotas.end(); ++quota) {
    check_amount(quota->limit, 0, "limit", origin, report);
    const auto same_counter = [&](const Quota& other) {
      return other.unit == quota->unit && other.scope == quota->scope;
    };
    if (std::any_of(allowance.quotas.begin(), quota, same_counter)) {
      report.error(origin,
                   fmt::format("two quotas count the same {} in one scope", to_string(quota->unit)),
                   "keep one of them");
    }
  }
}

inline void check_hours(Hours hours, const Origin& origin, Diagnostics& report) {
  if (hours.from < 0 || hours.from >= 1440 || hours.to < 0 || hours.to > 1440) {
    report.error(origin, "a time range lies outside the day", "use times from 00:00 to 24:00");
  } else if (hours.from == hours.to) {
    report.error(origin, "`time_from` and `time_to` are equal",
                 "make them differ, or use `is_all_day: true`");
  }
}

inline void check_time_ranges(const Rule& rule, Diagnostics& report) {
  int all_day = 0;
  for (const TimeRange& range : rule.time_ranges) {
    if (range.hours) {
      check_hours(*range.hours, range.origin, report);
    } else if (++all_day == 2) {
      report.error(range.origin, "a rule has two all-day ranges",
                   "remove one, or give it `time_from` and `time_to`");
    }
    if (!range.disabled && !range.disallowed) {
      check_allowance(range.allowance, range.origin, report);
    }
  }
}

/// Whether some caller in `domain` gets as far as `rules[index]`, and is held by it.
inline bool reachable(const std::vector<Rule>& rules, std::size_t index, std::string_view domain) {
  if (!holds_domain(rules[index], domain)) return false;
  std::vector<Network> earlier;
  for (std::size_t i = 0; i < index; ++i) {
    if (!holds_domain(rules[i], domain) || selects_clients(rules[i])) continue;
    if (rules[i].networks.empty()) return false;
    earlier.insert(earlier.end(), rules[i].networks.begin(), rules[i].networks.end());
  }
  const auto taken = [&](const Network& network) {
    return std::any_of(earlier.begin(), earlier.end(),
                       [&](const Network& other) { return other.contains(network); });
  };
  const std::vector<Network>& own = rules[index].networks;
  return own.empty() || !std::all_of(own.begin(), own.end(), taken);
}

inline void check_shared_counters(const std::vector<Rule>& rules, const CompiledPolicy& policy,
                                  Diagnostics& report) {
  std::map<std::string, std::vector<std::size_t>> namesakes;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const std::string identity = identity_of(rules[i]);
    std::vector<std::size_t>& earlier = namesakes[identity];
    const auto shared_in = [&](const ResolvedDomain& domain) {
      const auto reached = [&](std::size_t rule) { return reachable(rules, rule, domain.name); };
      return std::any_of(earlier.begin(), earlier.end(), reached) && reached(i);
    };
    if (std::any_of(policy.domains.begin(), policy.domains.end(), shared_in)) {
      report.error(
          rules[i].origin,
          fmt::format("this rule and an earlier one would share the counters {}", quote(identity)),
          "give each a `name` of its own");
    }
    earlier.push_back(i);
  }
}

inline void check_domain(const std::string& domain, const Origin& origin,
                         const CompiledPolicy& policy, Diagnostics& report) {
  if (policy.domains_by_name.contains(domain)) return;
  report.error(origin, fmt::format("unknown domain {}", quote(domain)),
               "add it to `domains`, or correct the name");
}

inline void check_origin_pattern(std::string_view entry, const Origin& origin,
                                 Diagnostics& report) {
  if (OriginPatterns::is_valid(entry)) return;
  report.error(origin, fmt::format("{} is no origin", quote(entry)),
               std::string(kHowToWriteOrigins));
}

/// Needs the policy's domains.
inline void check_rules(const std::vector<Rule>& rules, const CompiledPolicy& policy,
                        Diagnostics& report) {
  for (const Rule& rule : rules) {
    if (!rule.name.empty()) check_name(rule.name, "a rule's name", rule.origin, report);
    check_time_ranges(rule, report);
    for (const std::string& name : rule.domains) check_domain(name, rule.origin, policy, report);
    for (const std::string& entry : rule.origins) check_origin_pattern(entry, rule.origin, report);
    for (const std::string& pattern : rule.user_agents) {
      check_name(pattern, "an entry of `user_agents`", rule.origin, report);
    }
  }
  if (rules.size() > 1) check_shared_counters(rules, policy, report);
}

}  // namespace tilegate::detail
