#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "tilegate/policy/policy.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::admin {

enum class Action : std::uint8_t {
  credit,  ///< Takes units off the quotas and the bill.
  debit,   ///< Adds units to the quotas and the bill.
  reset,   ///< Gives back all quotas and buckets, and leaves the bill as it is.
};

struct AdjustOptions {
  Action action = Action::credit;
  Units units = 0;  ///< From 1 to `kMaxUnits`. A reset ignores it.
  std::string consumer;
  std::string domain;           ///< May be empty if the policy has only one.
  std::string rule;             ///< May be empty if only one has quotas.
  std::string tier;             ///< For a consumer that the policy does not list.
  std::optional<Month> period;  ///< None is the present one. Of another, only the bill changes.
  std::string audit;            ///< The audit folder.
  std::string reason;
  std::string by;  ///< Who makes the change.
};

struct Adjustment {
  /// The audit record, with each counter before and after. See docs/reference/audit.md.
  nlohmann::ordered_json record;
  bool confirmed = false;  ///< Whether the store shows the change.
  absl::Status recorded;   ///< Whether the record was written to the audit trail.
};

/// Changes one consumer's counters in one domain, and records it. Blocks on the store and the disk.
/// After an error nothing has changed. A credit that exceeds the bill is `OutOfRange`.
Adjustment adjust(const std::shared_ptr<const Policy>& policy, CounterStore& store,
                  const AdjustOptions& options, Instant now);

}  // namespace tilegate::admin
