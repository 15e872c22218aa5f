#pragma once

// Copies each process's store activity to the metrics, and counts what a dead process left
// unbilled.

#include <atomic>
#include <cstdint>

#include "observe/metrics_table.hpp"
#include "store/mutex.hpp"

namespace tilegate::detail {

/// One process's part. Thread-safe.
class ProcessActivity {
 public:
  explicit ProcessActivity(MetricsTotals& totals);
  ProcessActivity(const ProcessActivity&) = delete;
  ProcessActivity& operator=(const ProcessActivity&) = delete;
  /// Counts what the last sample left unbilled as lost or unknown.
  ~ProcessActivity();

  /// `waiting_units` are billed and not yet served. `now` is the wall clock.
  void sample(const CounterStore& store, std::uint64_t waiting_units, Micros now);

  /// For units that a crash before the next sample could keep from the meters. Takes no lock.
  void note_unconfirmed(Units units) noexcept;

 private:
  ProcessRecord* renewed_record(Micros now);

  MetricsTotals& totals_;
  const std::uint64_t identity_;
  std::atomic<ProcessRecord*> record_{nullptr};

  Mutex mutex_;
  StoreActivity last_sample_ ABSL_GUARDED_BY(mutex_);
};

/// Counts as unknown what processes that have died had yet to bill, and frees their records.
void collect_dead_processes(MetricsTotals& totals, Micros now);

/// The levels and counts of all processes. A journal that they share is read from `own`.
StoreActivity total_activity(const MetricsTotals& totals, const StoreActivity& own);

}  // namespace tilegate::detail
