#pragma once

#include <memory>

#include "observe/consumer_counters.hpp"
#include "observe/metrics_table.hpp"
#include "observe/prometheus/family.hpp"

namespace tilegate::detail {

/// Adds the `spatial_quota_` gauges, as the gate's store has them, and `tilegate_store_up`. Blocks.
void add_quota_gauges(const MetricsTable& table, const Gate& gate,
                      const std::shared_ptr<const Policy>& policy, const AccountsById& accounts,
                      Families& families);

}  // namespace tilegate::detail
