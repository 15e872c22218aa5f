#pragma once

// Named consumers' counters under every rule that they have, for metrics and reports.

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/policy/policy.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// The consumers that a policy lists, by their id.
using AccountsById = absl::flat_hash_map<std::string_view, const Account*>;
AccountsById accounts_by_id(const Policy& policy);

/// Every set of counters that a plan uses in a domain, at any address and hour. `plan` may be null.
std::vector<const Counters*> counters_in(const Plan* plan, std::string_view domain);

/// The same for the own limits of one of the policy's API keys.
inline std::vector<const Counters*> counters_of_key(const Policy& policy, const ApiKey& key,
                                                    std::string_view domain) {
  return counters_in(policy.compiled().find_holder(key.digest).key->plan, domain);
}

/// One consumer's counters under one rule and time range. Its pointers are into one policy.
struct ConsumerCounters {
  std::string consumer_id;
  const ResolvedDomain* domain = nullptr;
  const Counters* counters = nullptr;
  AllowanceState state = {};
};

/// A charge that reads the counters and changes nothing.
Charge read_only_charge(const ConsumerCounters& target, const std::shared_ptr<const Policy>& policy,
                        Instant now);

/// Fills in each `state`. Blocks, and fails at the first batch for which the store has no answer.
absl::Status read_counters(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                           Instant now, std::vector<ConsumerCounters>& list);

/// Whether the store answers a read. Blocks.
absl::Status probe_store(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                         Instant now);

}  // namespace tilegate::detail
