#pragma once

// Warnings about a policy that is valid, and will hurt. Each needs a definition without errors.

#include <string>
#include <string_view>
#include <vector>

#include "policy/report.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::policy_file {

/// One list of rules, wherever in a policy it stands.
struct RuleList {
  std::string owner;  ///< For messages: "tier 'Gold'".
  const std::vector<Rule>* rules = nullptr;
  const Tier* tier = nullptr;
  const Domain* only_domain = nullptr;  ///< A channel's own; null if they apply in all.
  const Channel* channel = nullptr;

  bool applies_in(std::string_view domain) const {
    return only_domain == nullptr || only_domain->name == domain;
  }
};

/// The declared domains, and `default` if requests can be charged to it.
std::vector<Domain> effective_domains(const PolicyDefinition& policy);

/// Every list that is not empty.
std::vector<RuleList> rule_lists(const PolicyDefinition& policy,
                                 const std::vector<Domain>& domains);

/// Of rules and time ranges that can never apply, and of callers whom no rule matches.
void advise_on_coverage(const PolicyDefinition& policy, const std::vector<Domain>& domains,
                        const std::vector<RuleList>& lists, Report& report);

/// Of channels that no request reaches, and of tile paths whose zoom is not read.
void advise_on_channels(const PolicyDefinition& policy, Report& report);

/// Of bursts that ordinary map clients overrun, and of services that cannot be priced well.
void advise_on_prices(const detail::CompiledPolicy& policy, const std::vector<Domain>& domains,
                      const std::vector<RuleList>& lists, Report& report);

/// Of pools that no request uses, and of settings that need a pool and have none.
void advise_on_pools(const PolicyDefinition& policy, const std::vector<Domain>& domains,
                     Report& report);

/// Of keys that any visitor of a site can use up.
void advise_on_keys(const PolicyDefinition& policy, Report& report);

/// Of each consumer whose new `billing_day` sends its units to a period that had already ended,
/// or moves a top-up into or out of the present period.
void warn_of_new_billing_days(const Policy& before, const Policy& after, UnixSeconds now,
                              Diagnostics& report);

/// Whether the rule takes any client from any address.
bool is_catch_all(const Rule& rule);

void advise(const detail::CompiledPolicy& compiled, Report& report);

}  // namespace tilegate::policy_file
