#pragma once

// What a gate asks of a store, and what it gets back.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "tilegate/clock.hpp"
#include "tilegate/inline_list.hpp"
#include "tilegate/inline_text.hpp"
#include "tilegate/limits/counters.hpp"

namespace tilegate {

enum class OwnerKind : std::uint8_t {
  consumer,   ///< Never evicted.
  channel,    ///< Never evicted.
  anonymous,  ///< Has a capacity of its own, within which it may be evicted.
  /// Never evicted. It has the counters that anonymous callers share: those of `together`, and
  /// those of the callers for whom there is no room.
  overflow,
};

/// Whose counters they are.
struct Owner {
  OwnerKind kind = OwnerKind::consumer;
  Key key;
  InlineText<kMaxNameSize> id;  ///< A consumer's or channel's; others have only a key.

  static Owner consumer(std::string_view id) {
    return {OwnerKind::consumer, Key::of(KeyKind::consumer, id), id};
  }
  static Owner channel(std::string_view name) {
    return {OwnerKind::channel, Key::of(KeyKind::channel, name), name};
  }
  static Owner anonymous(Key key) { return {OwnerKind::anonymous, key, {}}; }
  static Owner overflow() { return {OwnerKind::overflow, Key::of(KeyKind::overflow, ""), {}}; }
};

/// One owner's part in a charge.
struct Claim {
  Claim() {}  // `= default` would let `Claim{}` zero the unused room.

  Owner owner;
  const Counters* counters = nullptr;  ///< Never null in a charge; may be unlimited.
  /// For each quota, the end of the period that holds the charge's time.
  InlineList<UnixSeconds, kMaxQuotas> period_ends;

  const Allowance& allowance() const { return counters->allowance; }
};

/// What a claim's bucket is known by.
inline Key bucket_key(const Claim& claim, Key domain) {
  return claim.owner.key + claim.counters->key + domain;
}

/// What one of a claim's quotas is known by, together with its unit. It may equal the bucket's.
inline Key quota_key(const Claim& claim, Key domain, const Quota& quota) {
  return bucket_key(claim, quota.scope == QuotaScope::domain ? domain : Key{});
}

enum class Intent : std::uint8_t {
  spend,   ///< Charge every counter and the meter if the price fits them all, or else nothing.
  shadow,  ///< The same, but the meter is charged even if the price does not fit.
  read,    ///< Change nothing; say whether the price would fit.
  /// Count what was served without asking: add to the meter and to each quota that is not yet in a
  /// later period than the claim's, whatever their balance. Buckets are left alone.
  record,
};

/// A caller's claim, two that are stacked on it, and a channel's.
inline constexpr std::size_t kMaxClaims = 4;
/// What every store takes in one charge.
inline constexpr std::size_t kBasicClaims = 2;

/// One request's charge. It is a value: a copy stays valid for as long as it is kept.
struct Charge {
  Charge() {}  // `= default` would let `Charge{}` zero the unused room.

  Instant now;
  Price price;
  Intent intent = Intent::spend;
  FailMode on_failure = FailMode::open;
  /// The caller is a consumer whom the policy does not list. It may have chosen its id to have
  /// another's key, so a store that goes by keys should compare the id too.
  bool unlisted = false;
  std::string_view domain;
  Key domain_key;  ///< `Key::of(KeyKind::domain, domain)`.
  /// The caller's claim first. Those of its key and visitor, or of its network and all anonymous
  /// callers, and that of the channel follow where they have limits. No two have the same counters,
  /// though they may have the same owner.
  InlineList<Claim, kMaxClaims> claims;
  /// The month for which the first claim's owner is metered in `domain`, if it is a consumer.
  std::optional<Month> meter;
  /// Keeps alive what `domain` and each claim's `counters` point to.
  std::shared_ptr<const void> anchor;
  /// A price that the buckets will admit within this time is a reservation: it is charged now,
  /// which puts them into debt, and the receipt says how long to wait. A store may ignore this and
  /// refuse.
  Micros max_wait = 0;
};

enum class ChargeStatus : std::uint8_t {
  charged,      ///< The price fitted.
  refused,      ///< It did not fit.
  unavailable,  ///< The store is down or full, and nothing was charged.
  unknown,      ///< The charge was sent, and no answer came.
};

struct Receipt {
  Receipt() {}  // `= default` would let `Receipt{}` zero the unused room.
  explicit Receipt(ChargeStatus result) : status(result) {}

  ChargeStatus status = ChargeStatus::unavailable;
  bool degraded = false;    ///< Decided without the store that holds the real balances.
  bool overflowed = false;  ///< Every claim on an anonymous owner went to `Owner::overflow()`.
  /// The meter may not have these units yet, and the store accounts for them in its
  /// `StoreActivity` until it has.
  bool deferred = false;
  /// For a refusal that `states` does not explain, how long to wait.
  Micros retry_after = 0;
  /// For a reservation, how long after the charge's time the request may start.
  Micros wait = 0;
  /// The store's own note to itself, which comes back with a refund.
  std::uint64_t token = 0;
  /// For each claim, its counters after the charge; untouched if it was refused or only read.
  /// Bucket times are on the charge's monotonic clock. Empty when no balance is known.
  InlineList<AllowanceState, kMaxClaims> states;
};

/// Whether the claim was paid by `Owner::overflow()` in place of its own owner.
inline bool went_to_overflow(const Claim& claim, const Receipt& receipt) {
  return receipt.overflowed && claim.owner.kind == OwnerKind::anonymous;
}

/// Whether any of its claims may go to `Owner::overflow()`.
inline bool has_anonymous_claim(const Charge& charge) {
  return std::any_of(charge.claims.begin(), charge.claims.end(),
                     [](const Claim& claim) { return claim.owner.kind == OwnerKind::anonymous; });
}

/// `Receipt::wait` for a charge that fits, given the states from before it is spent.
inline Micros reservation_wait(const Charge& charge, const Receipt& before) {
  const bool spends = charge.intent == Intent::spend || charge.intent == Intent::shadow;
  if (charge.max_wait <= 0 || !spends) return 0;
  Micros longest = 0;
  for (std::size_t i = 0; i < before.states.size(); ++i) {
    const std::optional<Bucket>& bucket = charge.claims[i].allowance().bucket;
    const BucketState& state = before.states[i].bucket;
    if (!bucket) continue;
    longest = std::max(longest, wait_for(*bucket, state, charge.price.bucket, state.updated));
  }
  return longest;
}

/// Whether the meter was charged.
inline bool metered(const Charge& charge, const Receipt& receipt) {
  if (!charge.meter || charge.intent == Intent::read) return false;
  return receipt.status == ChargeStatus::charged ||
         (receipt.status == ChargeStatus::refused && charge.intent == Intent::shadow);
}

/// What to give back of an earlier charge.
struct Refund {
  Instant now;
  Units bucket = 0;  ///< To each claim's bucket, as far as it has room.
  Units quota = 0;   ///< To each quota that is still in the period that the receipt shows.
  Units meter = 0;   ///< To the meter of the charge's month.
  /// The request never started, so each bucket gets back only its `refundable_units`.
  bool cancels_reservation = false;
};

namespace detail {

/// How much of a bucket's debt a refund may undo. `charged` is the bucket in the receipt.
inline Units own_debt(const Bucket& bucket, const BucketState& charged, const Refund& refund) {
  return refund.cancels_reservation ? debt_left(bucket, charged, refund.now.monotonic) : kMaxTotal;
}

}  // namespace detail

/// How many units a refund gives to a bucket that is now `refilled`, and that the receipt showed as
/// `charged`. Any debt beyond a cancelled reservation's own belongs to later reservations, whose
/// times are fixed already, so it stays.
inline Units refundable_units(const Bucket& bucket, const BucketState& refilled,
                              const BucketState& charged, const Refund& refund) {
  return std::clamp<Units>(
      refund.bucket + detail::own_debt(bucket, charged, refund) + refilled.tokens, 0,
      refund.bucket);
}

}  // namespace tilegate
