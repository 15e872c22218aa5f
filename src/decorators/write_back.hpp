#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "decorators/journal.hpp"
#include "decorators/upkeep.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::decorators {

/// Carries a journal's units to a store, a batch at a time.
///
/// Units that are sent and not answered are in doubt for good, so a batch leaves only when the
/// store has just answered something else.
class WriteBack : public std::enable_shared_from_this<WriteBack> {
 public:
  WriteBack(CounterStore& store, std::shared_ptr<JournalRegion> region)
      : store_(store), journal_(std::move(region)) {}

  Journal& journal() { return journal_; }

  /// Sends what is due, without waiting. Returns whether there is more. One thread at a time.
  bool step(Instant now);
  /// Sends until the journal is empty, the store fails or the deadline passes.
  void drain(Instant now, Deadline deadline);
  /// Waits for the answers to what was sent.
  bool wait(Deadline deadline) { return calls_.wait(deadline); }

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

  CounterStore& store_;
  Journal journal_;
  CallsAway calls_;
  std::atomic<Phase> phase_{Phase::probe};
  Micros last_sent_ = 0;

  std::atomic<std::uint64_t> written_units_{0};
  std::atomic<std::uint64_t> unknown_entries_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
};

}  // namespace tilegate::decorators
