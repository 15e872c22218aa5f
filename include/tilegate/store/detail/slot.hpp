#pragma once

// One entry of the table that the memory and file stores share. Store files hold these bytes, so a
// change here is a new format version.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tilegate/clock.hpp"
#include "tilegate/limits/key.hpp"
#include "tilegate/limits/quota.hpp"
#include "tilegate/limits/token_bucket.hpp"

namespace tilegate::detail {

/// 95 bits of a key: among a billion slots, two meet once in 10^10 tables.
struct SlotKey {
  std::uint64_t low = 0;
  /// Picks the chain. It is odd for meters and labels, which have chains of their own, so that a
  /// search for a counter never passes them.
  std::uint32_t high = 0;

  /// `holder` is an owner's key plus a domain's. It alone picks the chain, so a slot can be on its
  /// way to the cache before the rule is known.
  static constexpr SlotKey of_counter(Key holder, Key counters = {}) {
    return {holder.low + counters.low, static_cast<std::uint32_t>(holder.high) & ~1U};
  }
  static constexpr SlotKey of_bill(Key holder) {
    return {holder.low, static_cast<std::uint32_t>(holder.high) | 1U};
  }

  /// Another key of the same family. `tagged(-tag)` leads back.
  constexpr SlotKey tagged(std::int64_t tag) const {
    return {low + static_cast<std::uint64_t>(tag) * 0x9E3779B97F4A7C15,
            high + static_cast<std::uint32_t>(tag) * 0x3C6EF372};
  }
};

/// A slot's number in its shard, counted from 1; 0 is none.
using Link = std::uint16_t;

inline constexpr std::int64_t kQuotaTag = 1;   // Plus the unit.
inline constexpr std::int64_t kLabelTag = 16;  // Plus the number of the piece.
inline constexpr std::int64_t kMeterTag = 64;  // Plus the month.

constexpr std::uint8_t quota_tag(PeriodUnit unit) {
  return static_cast<std::uint8_t>(kQuotaTag + static_cast<int>(unit));
}

template <typename Number>
constexpr std::uint32_t clamp_seconds(Number seconds) {
  return static_cast<std::uint32_t>(std::clamp<Number>(seconds, 0, UINT32_MAX));
}

enum class SlotKind : std::uint8_t {
  vacant,
  counter,  ///< A bucket, a quota, or one of each.
  meter,
  label,  ///< A piece of the names that go with a consumer's meters in one domain.
};

struct alignas(64) Slot {
  /// What eviction knows of an anonymous caller.
  struct Rank {
    std::uint32_t throttled_until;
    std::uint8_t bucket_spent;  ///< Out of 255.
    std::uint8_t quota_spent;   ///< Out of 255.
  };
  /// Units that a consumer's meter has yet to get, kept here to save a cache miss.
  struct MeterBuffer {
    std::uint32_t units;
    std::uint16_t month;
    Link meter;
  };
  struct Counter {
    Units tokens;
    std::int64_t fraction;
    Micros updated;
    Units used;
    union {
      MeterBuffer buffer;  ///< In the named partition.
      Rank rank;           ///< In the anonymous one.
    };
  };
  struct Meter {
    Units used;
    std::int32_t month;
    std::uint8_t may_lack_label;  ///< 1 since a power cut, until its next charge.
  };
  using Label = std::array<char, sizeof(Counter)>;

  std::uint64_t key_low;
  std::uint32_t key_high;
  Link next;  ///< In its chain.
  SlotKind kind;
  std::uint8_t quota_tag;  ///< Which unit's quota a counter holds; 0 for none yet.
  std::uint32_t expires;   ///< In Unix seconds; for a counter, its quota's period's end.
  union {
    /// A counter's: from `updated` until its bucket is full; 0 for no bucket.
    std::uint32_t refill_seconds;
    /// A meter's or label's: `expires` on the monotonic clock, so that a wrong date erases no bill.
    std::uint32_t kept_until;
  };
  union {
    Counter counter;
    Meter meter;
    Label label;
  };

  static Slot blank(SlotKey key, SlotKind kind) {
    return {key.low, key.high, 0, kind, 0, 0, {0}, {}};
  }

  SlotKey key() const { return {key_low, key_high}; }

  bool has_bucket() const { return refill_seconds != 0; }
  BucketState bucket() const { return {counter.tokens, counter.fraction, counter.updated}; }
  QuotaState quota() const { return {counter.used, expires}; }

  void set_bucket(const Bucket& limits, const BucketState& state) {
    counter.tokens = state.tokens;
    counter.fraction = state.fraction;
    counter.updated = state.updated;
    // Only eviction reads this, and it allows a minute's grace, so it need not be exact.
    const auto missing = static_cast<double>(limits.burst - state.tokens);
    const double seconds = missing * limits.rate.seconds_a_unit() + 1;
    refill_seconds = static_cast<std::uint32_t>(seconds < UINT32_MAX ? seconds : UINT32_MAX);
  }
  void set_quota(const QuotaState& state) {
    counter.used = state.used;
    expires = clamp_seconds(state.period_end);
  }

  /// Brings numbers that a damaged file may hold into their ranges, in which no sum overflows. No
  /// bucket stays dated after `now`.
  void bring_into_range(Instant now) {
    if (kind > SlotKind::label) kind = SlotKind::vacant;
    if (kind == SlotKind::meter) meter.used = std::clamp<Units>(meter.used, 0, kMaxTotal);
    if (kind != SlotKind::counter) return;
    counter.tokens = std::clamp(counter.tokens, -kMaxUnits, kMaxUnits);
    counter.fraction = std::clamp<std::int64_t>(counter.fraction, 0, Rate::kMaxPeriod);
    counter.updated = std::min(std::max<Micros>(counter.updated, 0), now.monotonic);
    counter.used = std::clamp<Units>(counter.used, 0, kMaxTotal);
  }

  /// Whether it says nothing that its absence would not say.
  bool idle(Instant now) const {
    // A charge that read the clock a moment ago may still come for it.
    constexpr std::int64_t kGrace = kClockTolerance / kSecond;
    if (kind == SlotKind::vacant) return true;
    if (expires + kGrace > now.unix_seconds()) return false;
    if (kind != SlotKind::counter) return kept_until < now.monotonic / kSecond;
    return refill_seconds == 0 || seconds_since_update(now) > refill_seconds + kGrace;
  }

  static constexpr int kThrottled = 256;

  /// How much of its allowance a counter has spent, out of 255, or `kThrottled`.
  int spent(Instant now) const {
    if (counter.rank.throttled_until > now.unix_seconds()) return kThrottled;
    const int of_quota = expires > now.unix_seconds() ? counter.rank.quota_spent : 0;
    const std::int64_t whole = refill_seconds;
    const std::int64_t left = whole - std::max<std::int64_t>(seconds_since_update(now), 0);
    if (left <= 0) return of_quota;
    return std::max(of_quota,
                    static_cast<int>((counter.rank.bucket_spent * left + whole - 1) / whole));
  }

 private:
  std::int64_t seconds_since_update(Instant now) const {
    return now.monotonic / kSecond - counter.updated / kSecond;
  }
};

static_assert(sizeof(Slot) == 64, "a slot is one cache line");

}  // namespace tilegate::detail
