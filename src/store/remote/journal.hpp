#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "store/remote/journal_region.hpp"

namespace tilegate::remote {

/// Units that the store has not heard of: for each counter, a total to charge and one to refund.
/// Negative units are a refund.
///
/// It has no lock, so any thread or process may stop or die at any instruction and hold up nobody.
/// Units leave before they are sent, and come back only if they certainly did not arrive, so none
/// is counted twice.
class Journal {
 public:
  /// A number of totals, and the units of those that are for meters, whatever their sign.
  struct Tally {
    std::uint64_t entries = 0;
    std::uint64_t units = 0;
  };

  /// A counter's units on their way to the store. It must be passed to `forget` or `put_back`.
  struct Taken {
    std::size_t slot = 0;
    std::uint64_t word = 0;
    Units units = 0;
    std::uint64_t meter_units = 0;  ///< Without a sign; 0 for a quota.
    JournalEntry entry;
  };

  struct Batch {
    std::vector<Taken> taken;
    /// What cannot be sent: it was taken by a process that died, or torn by a power cut.
    std::vector<Taken> in_doubt;
  };

  explicit Journal(std::shared_ptr<JournalRegion> region) : region_(std::move(region)) {}

  const JournalRegion& region() const { return *region_; }

  /// Returns false if there is no room.
  bool add(const JournalEntry& entry, Units units, UnixSeconds now);
  /// Lowers what is to be charged. Returns the part of `units` that is not here, or is being sent.
  Units subtract(const JournalEntry& entry, Units units);
  /// Whether a charge to this counter waits or is being sent. A refund must not overtake it, since
  /// no counter goes below 0.
  bool holds_charge(const JournalEntry& entry) const;

  bool may_hold_units() const { return region_->may_hold_units(); }
  Tally level() const;

  /// Takes up to `most` counters, going on from where the last call stopped. Drops quotas whose
  /// period has ended. One thread at a time may call this on one object.
  Batch take(std::size_t most, UnixSeconds now);
  void forget(const Taken& taken);
  void put_back(const Taken& taken);

 private:
  /// The slots in which a counter may lie.
  struct Window {
    std::size_t first;
    std::size_t size;
    std::size_t start;

    std::size_t length() const;
    std::size_t slot(std::size_t step) const { return first + (start + step) % size; }
  };

  Window window_of(const JournalEntry& entry, Key key) const;
  std::optional<Units> add_to_slot(std::size_t index, const JournalEntry& entry, Key key,
                                   Units units);
  bool add_to_total_of(const JournalEntry& entry, Key key, Units units);
  bool fill(std::size_t index, const JournalEntry& entry, Key key, Units units, UnixSeconds now);
  void take_from(std::size_t index, UnixSeconds now, Batch& batch);

  const std::shared_ptr<JournalRegion> region_;
  std::size_t cursor_ = 0;
};

}  // namespace tilegate::remote
