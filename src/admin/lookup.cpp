#include "admin/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "admin/error.hpp"
#include "admin/text.hpp"

namespace tilegate::admin {

const detail::Account* find_account(const Policy& policy, const std::string& name) {
  const std::vector<detail::Account>& accounts = policy.compiled().accounts;
  for (const auto member : {&Consumer::name, &Consumer::id, &Consumer::username}) {
    const auto has_it = [&](const detail::Account& each) { return each.consumer->*member == name; };
    // Several may share a username, which then names none of them.
    if (name.empty() || std::count_if(accounts.begin(), accounts.end(), has_it) != 1) continue;
    return &*std::find_if(accounts.begin(), accounts.end(), has_it);
  }
  return nullptr;
}

std::string consumer_id_of(const Policy& policy, const std::string& name) {
  const detail::Account* const account = find_account(policy, name);
  return account != nullptr ? std::string(account->id()) : name;
}

detail::KeyHolder find_key(const Policy& policy, const std::string& consumer,
                           const std::string& name) {
  const detail::Account* const account = find_account(policy, consumer);
  if (account == nullptr) throw Error(fmt::format("the policy has no consumer '{}'", consumer));
  std::vector<std::string> names;
  for (const ApiKey& key : account->consumer->keys) {
    if (key.name == name) return policy.compiled().find_holder(key.digest);
    names.push_back(key.name);
  }
  // The name is left out, since it may be the key itself.
  throw Error(fmt::format("'{}' has no key of that name{}", consumer,
                          names.empty() ? "" : "; its keys are " + some_of(names)));
}

const detail::ResolvedChannel* find_channel(const Policy& policy, std::string_view name) {
  for (const detail::ResolvedChannel& channel : policy.compiled().channels) {
    if (channel.definition->name == name) return &channel;
  }
  return nullptr;
}

const detail::ResolvedDomain& choose_domain(const Policy& policy, const std::string& name) {
  const auto& domains = policy.compiled().domains;
  std::vector<std::string> names;
  for (const detail::ResolvedDomain& domain : domains) {
    if (domain.name == name || (name.empty() && domains.size() == 1)) return domain;
    names.emplace_back(domain.name);
  }
  throw invalid_option("domain must be one of " + some_of(names));
}

const detail::Plan* unlisted_plan(const Policy& policy, const std::string& tier) {
  if (tier.empty()) return policy.compiled().default_plan;
  if (!policy.compiled().tiers.contains(tier)) {
    throw Error(fmt::format("the policy has no tier '{}'", tier));
  }
  const detail::Plan* plan = policy.compiled().find_tier(tier);
  return plan != nullptr ? plan : policy.compiled().default_plan;
}

void for_each_tier_user(const Policy& policy,
                        absl::FunctionRef<void(std::string_view, const TierUser&)> visit) {
  const auto add = [&](const std::string& tier, const TierUser& user) {
    if (!tier.empty()) visit(tier, user);
  };
  const PolicyDefinition& definition = policy.definition();
  for (const Consumer& each : definition.consumers) {
    add(each.entitlement.tier, {"consumer", each.name});
    for (const ApiKey& key : each.keys)
      add(key.entitlement.tier, {"consumer", each.name, {}, key.name});
  }
  for (const Group& each : definition.groups) add(each.tier, {"group", each.name});
  for (const detail::ResolvedChannel& each : policy.compiled().channels) {
    add(each.definition->entitlement.tier, {"channel", each.definition->name, each.domain->name});
  }
  add(definition.anonymous.entitlement.tier, {"anonymous"});
  add(definition.default_tier.value, {"default_tier"});
}

Error unknown_name(std::string_view kind, const std::string& name, std::string_view when) {
  return Error(absl::NotFoundError(fmt::format(
      "the policy has no {} '{}', and the store no bill of it for {}", kind, name, when)));
}

}  // namespace tilegate::admin
