#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "store/remote/upkeep.hpp"
#include "store/remote/write_back.hpp"

namespace tilegate::remote {

/// The charges and refunds that a store could not take, kept in a journal until it can. Whatever
/// cannot be kept is counted as lost or unknown. Thread-safe; only `flush` waits for the store.
class Backlog : public std::enable_shared_from_this<Backlog> {
 public:
  /// The bits of a receipt's token that this uses.
  static constexpr std::uint64_t kTokenBits = UINT64_MAX >> 16;

  Backlog(detail::FallibleStore& store, std::shared_ptr<JournalRegion> region, UpkeepBy driver);

  const JournalRegion& region() const { return journal_.region(); }

  /// Keeps the units of a charge that was decided without the store, and notes in the receipt's
  /// token which counters found room.
  void add(const Charge& charge, Receipt& receipt);
  /// Refunds part of what `add` was given.
  void refund_added(const Charge& charge, const Receipt& receipt, const Refund& back);
  /// Refunds part of a charge that the store has counted, now or when it is back.
  void refund_counted(const detail::ChargedClaim& part, const Refund& back);
  /// For a call that was sent and never answered.
  void count_as_unknown(Units meter_units);

  /// Starts the write-back if the journal holds anything, which another process may have left.
  void wake(Instant now);
  void upkeep(Instant now) { upkeep_.run(now); }
  /// Waits for the calls that are under way and, if `sends`, writes back all that it can.
  void flush(bool sends);
  /// Ends all use of the store.
  void close() { upkeep_.stop(); }

  void report(StoreActivity& activity) const;
  void write_log(const LogSink& log);

 private:
  bool keep(const JournalEntry& entry, Units units, Instant now);
  void keep_refund(const JournalEntry& entry, Units units, Instant now);
  void take_back(const JournalEntry& entry, Units units, Instant now);

  /// Passes `send` the callback of a refund. That calls `keep_it` if the store has certainly not
  /// made the refund.
  template <typename Keep, typename Send>
  void send_refund(Units meter_units, Keep keep_it, Send send);

  detail::FallibleStore& store_;
  const std::shared_ptr<WriteBack> write_back_;
  Journal& journal_;
  InFlightCalls refunds_;
  std::atomic<bool> logged_removal_{false};

  std::atomic<std::uint64_t> refunding_units_{0};
  std::atomic<std::uint64_t> unknown_charges_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
  std::atomic<std::uint64_t> lost_entries_{0};
  std::atomic<std::uint64_t> lost_units_{0};

  Upkeep upkeep_;  // Last, so that its thread ends first.
};

}  // namespace tilegate::remote
