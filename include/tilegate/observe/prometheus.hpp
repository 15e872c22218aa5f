#pragma once

// For a host that already exposes metrics with prometheus-cpp. Needs `tilegate::prometheus`.

#include <prometheus/metric_family.h>

#include <vector>

#include "tilegate/observe/metrics.hpp"

namespace tilegate {

/// What `Metrics::text` prints, for a `prometheus::Collectable` to return. Thread-safe; blocks on
/// the gate's store.
std::vector<::prometheus::MetricFamily> collect_metrics(Metrics& metrics, const Gate& gate);

}  // namespace tilegate
