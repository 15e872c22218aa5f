#include "store/remote/journal.hpp"

#include <algorithm>
#include <cstdlib>

#include "store/remote/decorator.hpp"

namespace tilegate::remote {
namespace {

constexpr std::size_t kWindowLength = 64;
constexpr std::uint32_t kNever = UINT32_MAX;
/// Twice the longest deadline that a store can have.
constexpr UnixSeconds kAbandonedAfter = 120;

enum class SlotState : std::uint8_t {
  vacant,
  busy,  ///< Whoever made it so is filling it or sending it, and alone may touch its entry.
  ready,
};

/// A slot's state and units, which change together. `turn` counts the times that it became busy, so
/// an exchange fails if the slot has passed to another counter since it was read.
struct SlotWord {
  static constexpr int kUnitBits = 53;
  static constexpr int kTurnBits = 9;
  static_assert(kMaxTotal < Units{1} << kUnitBits);

  std::uint64_t bits;

  SlotState state() const { return static_cast<SlotState>(bits >> (kUnitBits + kTurnBits)); }
  std::uint64_t turn() const { return bits >> kUnitBits & ((1U << kTurnBits) - 1); }
  Units units() const { return static_cast<Units>(bits & ((std::uint64_t{1} << kUnitBits) - 1)); }

  SlotWord with(SlotState next, Units total) const {
    const std::uint64_t next_turn =
        (turn() + (next == SlotState::busy ? 1 : 0)) % (1U << kTurnBits);
    return {(static_cast<std::uint64_t>(next) << kTurnBits | next_turn) << kUnitBits |
            static_cast<std::uint64_t>(total)};
  }
};

bool replace_word(JournalSlot& slot, SlotWord seen, SlotWord next) {
  return slot.word.compare_exchange_strong(seen.bits, next.bits);
}

/// Makes the slot this thread's own, and returns its new word.
std::optional<SlotWord> make_busy(JournalSlot& slot, SlotWord seen, Units units, UnixSeconds now) {
  slot.busy_since = static_cast<std::uint32_t>(now);
  const SlotWord busy = seen.with(SlotState::busy, units);
  return replace_word(slot, seen, busy) ? std::optional(busy) : std::nullopt;
}

Key key_in(const JournalSlot& slot) { return {slot.key_low, slot.key_high}; }

/// A release that knows no refunds takes such a slot for a torn one, and so never charges it.
Key slot_key(const JournalEntry& entry, bool is_refund) {
  return entry.key() + (is_refund ? Key::of(KeyKind::counters, "refund") : Key{});
}

/// The slot may be refilled meanwhile, which the exchange of its word then shows.
__attribute__((no_sanitize("thread"))) bool has_same_id(const JournalEntry& stored,
                                                        std::string_view id) {
  const auto* bytes = reinterpret_cast<const volatile unsigned char*>(&stored.id);
  if (*bytes++ != id.size()) return false;
  for (const char letter : id) {
    if (*bytes++ != static_cast<unsigned char>(letter)) return false;
  }
  return true;
}

std::uint64_t meter_units_in(const JournalSlot& slot, SlotWord word) {
  return slot.expires == kNever ? static_cast<std::uint64_t>(word.units()) : 0;
}

}  // namespace

std::size_t Journal::Window::length() const { return std::min(size, kWindowLength); }

Journal::Window Journal::window_of(const JournalEntry& entry, Key key) const {
  // Anonymous callers have slots of their own, so that no flood of them can displace a bill.
  const std::size_t named = region_->named_slots();
  const bool anonymous = entry.counter.owner_kind == OwnerKind::anonymous;
  const std::size_t size = anonymous ? region_->all_slots() - named : named;
  return {anonymous ? named : 0, size, key.low % size};
}

/// Adds to the slot's total if it is the ready slot of `key`. Returns by how much that changed.
std::optional<Units> Journal::add_to_slot(std::size_t index, const JournalEntry& entry, Key key,
                                          Units units) {
  JournalSlot& slot = region_->slots()[index];
  while (true) {
    const SlotWord seen = {slot.word};
    if (seen.state() != SlotState::ready || key_in(slot) != key ||
        !has_same_id(region_->entries()[index], entry.id)) {
      return std::nullopt;
    }
    const Units total = add_to_total(seen.units(), units);
    if (replace_word(slot, seen, seen.with(SlotState::ready, total))) return total - seen.units();
  }
}

bool Journal::add_to_total_of(const JournalEntry& entry, Key key, Units units) {
  const Window window = window_of(entry, key);
  for (std::size_t step = 0; step < window.length(); ++step) {
    if (add_to_slot(window.slot(step), entry, key, units)) return true;
  }
  return false;
}

bool Journal::add(const JournalEntry& entry, Units units, UnixSeconds now) {
  const Key key = slot_key(entry, units < 0);
  units = std::abs(units);
  if (add_to_total_of(entry, key, units)) return true;
  const Window window = window_of(entry, key);
  // Threads that race may each fill a slot for one counter. Both are written back.
  for (std::size_t step = 0; step < window.length(); ++step) {
    if (fill(window.slot(step), entry, key, units, now)) return true;
  }
  return false;
}

bool Journal::fill(std::size_t index, const JournalEntry& entry, Key key, Units units,
                   UnixSeconds now) {
  JournalSlot& slot = region_->slots()[index];
  const SlotWord seen = {slot.word};
  const bool expired = seen.state() == SlotState::ready && slot.expires <= now;
  if (seen.state() != SlotState::vacant && !expired) return false;
  const std::optional<SlotWord> busy = make_busy(slot, seen, 0, now);
  if (!busy) return false;

  ++region_->head().filled;
  region_->entries()[index] = entry;
  slot.key_high = key.high;
  slot.key_low = key.low;
  slot.expires =
      entry.counter.is_meter != 0 ? kNever : static_cast<std::uint32_t>(entry.counter.period);
  return replace_word(slot, *busy, busy->with(SlotState::ready, units));
}

Units Journal::subtract(const JournalEntry& entry, Units units) {
  const Key key = entry.key();
  const Window window = window_of(entry, key);
  for (std::size_t step = 0; step < window.length() && units > 0; ++step) {
    units += add_to_slot(window.slot(step), entry, key, -units).value_or(0);
  }
  return units;
}

bool Journal::holds_charge(const JournalEntry& entry) const {
  const Key key = entry.key();
  const Window window = window_of(entry, key);
  for (std::size_t step = 0; step < window.length(); ++step) {
    const JournalSlot& slot = region_->slots()[window.slot(step)];
    if (SlotWord{slot.word}.units() > 0 && key_in(slot) == key) return true;
  }
  return false;
}

Journal::Tally Journal::level() const {
  Tally tally;
  if (!may_hold_units()) return tally;
  for (std::size_t index = 0; index < region_->all_slots(); ++index) {
    const JournalSlot& slot = region_->slots()[index];
    const SlotWord word = {slot.word};
    if (word.units() == 0) continue;
    ++tally.entries;
    tally.units += meter_units_in(slot, word);
  }
  return tally;
}

Journal::Batch Journal::take(std::size_t most, UnixSeconds now) {
  Batch batch;
  batch.taken.reserve(most);
  const std::uint64_t filled = region_->head().filled;
  bool empty = true;
  for (std::size_t left = region_->all_slots(); left > 0 && batch.taken.size() < most; --left) {
    cursor_ = (cursor_ + 1) % region_->all_slots();
    if (SlotWord{region_->slots()[cursor_].word}.state() == SlotState::vacant) continue;
    empty = false;
    take_from(cursor_, now, batch);
  }
  if (empty) region_->head().cleared = filled;
  // Or else a power cut could bring back units that the store has been given.
  if (!batch.taken.empty()) region_->flush_slots();
  return batch;
}

void Journal::take_from(std::size_t index, UnixSeconds now, Batch& batch) {
  JournalSlot& slot = region_->slots()[index];
  const SlotWord seen = {slot.word};
  if (seen.state() == SlotState::vacant) return;
  const bool was_busy = seen.state() != SlotState::ready;
  if (was_busy && time_between(slot.busy_since, now) < kAbandonedAfter) return;
  const std::optional<SlotWord> busy = make_busy(slot, seen, seen.units(), now);
  if (!busy) return;

  Taken taken = {index, busy->bits, busy->units(), meter_units_in(slot, seen),
                 region_->entries()[index]};
  const bool is_refund = key_in(slot) == slot_key(taken.entry, true);
  if (is_refund) taken.units = -taken.units;
  if (taken.units == 0 || slot.expires <= now) {
    forget(taken);
  } else if (was_busy || key_in(slot) != slot_key(taken.entry, is_refund)) {
    batch.in_doubt.push_back(taken);
  } else if (is_refund && holds_charge(taken.entry)) {
    put_back(taken);
  } else {
    batch.taken.push_back(taken);
  }
}

void Journal::forget(const Taken& taken) {
  const SlotWord busy = {taken.word};
  replace_word(region_->slots()[taken.slot], busy, busy.with(SlotState::vacant, 0));
}

void Journal::put_back(const Taken& taken) {
  const SlotWord busy = {taken.word};
  JournalSlot& slot = region_->slots()[taken.slot];
  if (slot.word != busy.bits) return;  // Another process has taken it for abandoned.
  // Requests may have begun another total meanwhile. A counter that fails for long would otherwise
  // take one more slot with each try.
  if (add_to_total_of(taken.entry, key_in(slot), busy.units())) return forget(taken);
  replace_word(slot, busy, busy.with(SlotState::ready, busy.units()));
}

}  // namespace tilegate::remote
