#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "policy/advice.hpp"

namespace tilegate::policy_file {

void advise_on_pools(const PolicyDefinition& policy, const std::vector<Domain>& domains,
                     Report& report) {
  absl::flat_hash_set<std::string_view> named;
  const auto note = [&named](const std::optional<Setting>& pool) {
    if (pool) named.insert(pool->value);
  };
  note(policy.defaults.pool);
  for (const Domain& domain : domains) {
    note(domain.settings.pool);
    for (const Channel& channel : domain.channels) note(channel.pool);
  }
  for (const Pool& pool : policy.pools) {
    if (named.contains(pool.name)) continue;
    report.warning(pool.origin, fmt::format("no request uses pool {}", quote(pool.name)),
                   "name it with `pool` in a domain or a channel");
  }

  if (!policy.pools.empty()) return;
  const auto advise_on = [&report](const Queueing& queueing, const Origin& origin) {
    if (!queueing.share && !queueing.max_concurrent) return;
    report.warning(origin, "`share` and `max_concurrent` have no effect without a pool",
                   "add one under `pools`, and name it with `pool` in a domain");
  };
  for (const Tier& tier : policy.tiers) advise_on(tier.queueing, tier.origin);
  advise_on(policy.anonymous.queueing, policy.anonymous.origin);
}

}  // namespace tilegate::policy_file
