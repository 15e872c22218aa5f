#include "host/store_log.hpp"

#include <fmt/format.h>

namespace tilegate::host {
namespace {

constexpr Micros kRecoveryTime = 5 * kSecond;
constexpr Micros kLossLogInterval = 10 * kSecond;

}  // namespace

void StoreLog::update(CounterStore& store, Micros now) {
  store.write_log(sink_);
  const StoreActivity activity = store.activity();
  note_outage(activity, now);
  if (activity.journal_units == 0 && now - last_degraded_ >= kRecoveryTime) note_recovery();

  const bool has_lost =
      activity.lost_units != logged_.lost_units || activity.unknown_units != logged_.unknown_units;
  if (!has_lost || (last_loss_ && now - *last_loss_ < kLossLogInterval)) return;
  last_loss_ = now;
  note_losses(activity);
}

void StoreLog::finish(CounterStore& store) {
  store.write_log(sink_);
  StoreActivity activity = store.activity();
  note_outage(activity, last_degraded_);
  activity.unknown_units += activity.pending_units;
  note_losses(activity);
  if (activity.journal_units == 0) return;
  if (!activity.journal_is_shared) {
    sink_(LogLevel::error,
          fmt::format("Billable units that the store never got, and that are lost with this "
                      "process: {}; with Redis, `fallback=file:PATH` in the store's URL keeps them",
                      activity.journal_units));
  } else if (degraded_ > 0) {
    sink_(LogLevel::info, fmt::format("Billable units that wait in the journal file for the next "
                                      "process: {}",
                                      activity.journal_units));
  }
}

void StoreLog::note_outage(const StoreActivity& activity, Micros now) {
  if (activity.degraded_charges == logged_.degraded_charges) return;
  if (degraded_ == 0) {
    sink_(LogLevel::error,
          "Decisions are degraded: the store is down, late or full, so requests follow "
          "`on_store_failure`; `tilegate doctor` says why");
  }
  degraded_ += activity.degraded_charges - logged_.degraded_charges;
  logged_.degraded_charges = activity.degraded_charges;
  last_degraded_ = now;
}

void StoreLog::note_recovery() {
  if (degraded_ == 0) return;
  sink_(LogLevel::info, fmt::format("The store has not failed for {} s, and nothing waits to be "
                                    "billed. Requests that were decided without it: {}",
                                    kRecoveryTime / kSecond, std::exchange(degraded_, 0)));
}

void StoreLog::note_losses(const StoreActivity& activity) {
  if (activity.lost_units > logged_.lost_units) {
    sink_(LogLevel::error,
          fmt::format("Billable units that are lost, because the store or its journal was full: "
                      "{}; raise `capacity` or `journal_capacity` in the store's URL",
                      activity.lost_units - logged_.lost_units));
  }
  if (activity.unknown_units > logged_.unknown_units) {
    sink_(LogLevel::error, fmt::format("Billable units that the store may or may not have: {}",
                                       activity.unknown_units - logged_.unknown_units));
  }
  logged_.lost_units = activity.lost_units;
  logged_.unknown_units = activity.unknown_units;
}

}  // namespace tilegate::host
