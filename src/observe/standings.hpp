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

/// The consumers that a policy lists, by what their counters go by.
using AccountsById = absl::flat_hash_map<std::string_view, const Account*>;
AccountsById accounts_by_id(const Policy& policy);

/// Each set of counters that a plan, which may be null, gives in a domain at some address and hour.
std::vector<const Counters*> counters_in(const Plan* plan, std::string_view domain);

/// One consumer's counters under one rule and time range. Its pointers are into one policy.
struct ConsumerCounters {
  std::string consumer_id;
  const ResolvedDomain* domain = nullptr;
  const Counters* counters = nullptr;
  AllowanceState state = {};
};

/// A charge of nothing, which only reads them.
Charge reading_of(const ConsumerCounters& standing, const std::shared_ptr<const Policy>& policy,
                  Instant now);

/// Fills in each `state`. Blocks, and fails at the first batch for which the store has no answer.
absl::Status read_standings(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                            Instant now, std::vector<ConsumerCounters>& standings);

/// Whether the store answers a read. Blocks.
absl::Status probe_store(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                         Instant now);

}  // namespace tilegate::detail
