#pragma once

// Who has used what, and where that is heading.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "tilegate/limits/calendar.hpp"
#include "tilegate/policy/policy.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::admin {

struct UsageQuery {
  /// The month whose bills are set against the monthly limits. None reads the live counters.
  std::optional<Month> period;
  std::string consumer;  ///< Empty selects all.
  std::string domain;    ///< Empty selects all.
  std::string tier;      ///< For consumers that the policy does not list.
};

struct QuotaUse {
  std::string rule;  ///< Empty unless the consumer has several in the domain.
  Quota quota;
  Units used = 0;
  Period period;

  Units overage() const { return std::max<Units>(used - quota.limit, 0); }
  /// The share of the limit that is used, over the share of the period that has passed.
  std::optional<double> pace(UnixSeconds now) const;
  /// When the quota will run out at the mean rate so far. None if it has, or will last the period.
  std::optional<UnixSeconds> exhausts_at(UnixSeconds now) const;
};

struct BucketUse {
  std::string rule;
  Units burst = 0;
  Units tokens = 0;
};

struct CounterUses {
  std::vector<QuotaUse> quotas;
  std::vector<BucketUse> buckets;
};

/// The counters of an API key that has limits of its own.
struct KeyUse : CounterUses {
  std::string name;
};

/// One consumer in one domain.
struct UsageRow : CounterUses {
  std::string consumer;
  std::string consumer_id;
  std::string domain;
  std::string tier;
  bool listed = false;
  Month month;               ///< Names the billing period.
  Period period;             ///< When that begins and ends for this consumer.
  Units metered = 0;         ///< The period's bill.
  std::vector<KeyUse> keys;  ///< Empty in the report of a period, since a key has no bill.

  /// The domain's own quota with the longest period; if several, the most used. May be null.
  const QuotaUse* main_quota() const;
  /// The monthly quota that counts across domains. May be null.
  const QuotaUse* account_quota() const;
};

struct UsageReport {
  UnixSeconds now = 0;
  Month month;                 ///< The query's period, or else the calendar month.
  std::vector<UsageRow> rows;  ///< By consumer and domain.
};

/// Blocks on the store. A name that neither the policy nor the store knows is `NotFound`.
UsageReport report_usage(const std::shared_ptr<const Policy>& policy, CounterStore& store,
                         const UsageQuery& query, Instant now);

/// The same for `query.period`, with each consumer's limits taken from the policy that was in force
/// when its period ended. `policy` only says whom `query.consumer` names. Blocks on the audit trail
/// too, and fails if that begins after the period.
UsageReport report_usage_with_historic_limits(const Policy& policy, CounterStore& store,
                                              const UsageQuery& query, const std::string& audit,
                                              Instant now);

}  // namespace tilegate::admin
