#include "policy/advice.hpp"

#include <algorithm>

namespace tilegate::policy_file {

std::vector<Domain> effective_domains(const PolicyDefinition& policy) {
  std::vector<Domain> domains = policy.domains;
  if (!domains.empty() && policy.channels.empty()) return domains;
  auto implicit = std::find_if(domains.begin(), domains.end(), [](const Domain& domain) {
    return domain.name == detail::kDefaultDomain;
  });
  if (implicit == domains.end()) {
    implicit = domains.insert(implicit, Domain{std::string(detail::kDefaultDomain)});
  }
  implicit->channels.insert(implicit->channels.end(), policy.channels.begin(),
                            policy.channels.end());
  return domains;
}

std::vector<RuleList> rule_lists(const PolicyDefinition& policy,
                                 const std::vector<Domain>& domains) {
  std::vector<RuleList> lists;
  const auto add = [&](RuleList list) {
    if (!list.rules->empty()) lists.push_back(std::move(list));
  };
  const auto add_own = [&](const char* kind, const auto& owner) {
    const std::vector<Rule>& rules = owner.entitlement.rules;
    if (!rules.empty()) lists.push_back({kind + quote(owner.name), &rules});
  };
  for (const Tier& tier : policy.tiers) add({"tier " + quote(tier.name), &tier.rules, &tier});
  for (const Consumer& consumer : policy.consumers) {
    add_own("consumer ", consumer);
    for (const ApiKey& key : consumer.keys) add_own("key ", key);
  }
  add({"`anonymous`", &policy.anonymous.entitlement.rules});
  for (const Domain& domain : domains) {
    for (const Channel& channel : domain.channels) {
      add({"channel " + quote(channel.name), &channel.entitlement.rules, nullptr, &domain,
           &channel});
    }
  }
  return lists;
}

bool is_catch_all(const Rule& rule) {
  return !detail::selects_clients(rule) && (rule.networks.empty() || detail::holds_all_v4(rule));
}

void advise(const detail::CompiledPolicy& compiled, Report& report) {
  const PolicyDefinition& policy = compiled.definition;
  const std::vector<Domain> domains = effective_domains(policy);
  const std::vector<RuleList> lists = rule_lists(policy, domains);
  advise_on_coverage(policy, domains, lists, report);
  advise_on_channels(policy, report);
  advise_on_prices(compiled, domains, lists, report);
  advise_on_keys(policy, report);
  advise_on_pools(policy, domains, report);
}

}  // namespace tilegate::policy_file
