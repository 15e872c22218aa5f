#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tilegate/log.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// Tells the host's log when one process's store fails and recovers, and of units that cannot be
/// billed. However often that happens, it writes a few lines in ten seconds. Not thread-safe.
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
  StoreActivity told_;
  std::uint64_t degraded_ = 0;  // Since the outage began; 0 outside one.
  Micros last_degraded_ = 0;
  std::optional<Micros> last_loss_;
};

}  // namespace tilegate::detail
