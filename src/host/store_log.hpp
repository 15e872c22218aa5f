#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tilegate/log.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::host {

/// Logs when one process's store fails and recovers, and when units cannot be billed. However often
/// that happens, it writes only a few lines in ten seconds. Not thread-safe.
class StoreLog {
 public:
  explicit StoreLog(LogSink sink) : sink_(std::move(sink)) {}

  /// Call it several times a second, with the monotonic clock.
  void update(CounterStore& store, Micros now);
  /// Call it once the store has been flushed for the last time.
  void finish(CounterStore& store);

 private:
  void note_outage(const StoreActivity& activity, Micros now);
  void note_recovery();
  void note_losses(const StoreActivity& activity);

  LogSink sink_;
  StoreActivity logged_;        // The counts that have been logged so far.
  std::uint64_t degraded_ = 0;  // Decisions in the current outage; 0 if there is none.
  Micros last_degraded_ = 0;
  std::optional<Micros> last_loss_;
};

}  // namespace tilegate::host
