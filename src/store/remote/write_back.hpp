#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "store/fallible_store.hpp"
#include "store/remote/in_flight_calls.hpp"
#include "store/remote/journal.hpp"

namespace tilegate::remote {

/// Adds `units` to the entry's counter, or refunds them if they are negative. `done` is called as
/// by `charge_async`.
void send_entry(detail::FallibleStore& store, const JournalEntry& entry, Units units, Instant now,
                CounterStore::Callback done);

/// Carries a journal's units to a store, a batch at a time.
///
/// Units that are sent and not answered are in doubt for good, so a batch is sent only when the
/// store has just answered something else.
class WriteBack : public std::enable_shared_from_this<WriteBack> {
 public:
  WriteBack(detail::FallibleStore& store, std::shared_ptr<JournalRegion> region)
      : store_(store), journal_(std::move(region)) {}
  WriteBack(const WriteBack&) = delete;
  WriteBack& operator=(const WriteBack&) = delete;
  ~WriteBack();

  Journal& journal() { return journal_; }

  /// Sends what is due, without waiting. Returns whether there is more. One thread at a time.
  bool step(Instant now);
  /// Sends until the journal is empty or the deadline passes. It may give up when the store fails.
  void drain(Instant now, detail::Deadline deadline);
  /// Waits for the answers to what was sent.
  bool wait(detail::Deadline deadline) { return calls_.wait(deadline); }

  void report(StoreActivity& activity) const;

 private:
  enum class Phase : std::uint8_t {
    probe,  ///< The store has to answer a read first.
    send,
    pause,  ///< It has failed, or there was nothing to take.
  };

  void advance(Instant now);
  void probe(Instant now);
  void send_batch(Instant now);
  void conclude(const Journal::Taken& taken, ChargeStatus status);
  void count_as_unknown(const Journal::Taken& taken);
  void forget_counted(Instant now);

  detail::FallibleStore& store_;
  Journal journal_;
  const detail::SteadyClock::time_point created_ = detail::SteadyClock::now();
  InFlightCalls calls_;
  std::atomic<Phase> phase_{Phase::probe};
  Micros last_sent_ = 0;

  detail::Mutex mutex_;
  // Entries that were counted as unknown and are still in the journal.
  std::vector<Journal::Taken> counted_ ABSL_GUARDED_BY(mutex_);
  std::vector<Journal::Taken> counted_earlier_;
  Micros last_forgotten_ = 0;

  std::atomic<std::uint64_t> written_units_{0};
  std::atomic<std::uint64_t> lost_units_{0};
  std::atomic<std::uint64_t> unknown_entries_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
};

}  // namespace tilegate::remote
