#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tilegate/inline_list.hpp"
#include "tilegate/store/charge.hpp"

namespace tilegate {

/// Whose allowance it is. More may come.
enum class Scope : std::uint8_t {
  consumer,  ///< The caller's own, named or anonymous.
  channel,   ///< Shared by all callers of the channel.
  key,       ///< That of the API key, on top of its consumer's.
  visitor,   ///< That of one address which uses the key.
  network,   ///< Shared by the anonymous callers of one /24 or /48.
  together,  ///< Shared by all anonymous callers.
};

inline constexpr std::array<std::string_view, 6> kScopeNames = {"consumer", "channel", "key",
                                                                "visitor",  "network", "together"};

constexpr std::string_view to_string(Scope scope) {
  return kScopeNames[static_cast<std::size_t>(scope)];
}

/// Whether all callers spend from such a limit, so that it is no part of one client's balance.
constexpr bool is_shared_by_all(Scope scope) {
  return scope == Scope::channel || scope == Scope::together;
}

/// More kinds may come.
enum class LimitKind : std::uint8_t { bucket, quota };

/// How one limit stands after a decision.
struct Balance {
  LimitKind kind = LimitKind::bucket;
  Scope scope = Scope::consumer;
  Units limit = 0;      ///< A bucket's burst, or a quota's limit.
  Units used = 0;       ///< Above `limit` for a bucket in debt or a quota in overage.
  Units remaining = 0;  ///< Never negative.
  /// How long until this limit admits the request; above 0 only if the request did not fit.
  Micros wait = 0;
  UnixSeconds resets_at = 0;       ///< A quota's: the end of its period.
  const Bucket* bucket = nullptr;  ///< Set for a bucket; valid as long as the decision.
  const Quota* quota = nullptr;    ///< Set for a quota; valid as long as the decision.
};

/// The caller's bucket and quotas, then those that are stacked on them, then the channel's.
using Balances = InlineList<Balance, kMaxClaims * (1 + kMaxQuotas)>;

namespace detail {

/// What a decision knows of a claim beyond what the store needs.
struct ClaimTerms {
  Scope scope;
  const Price* dearest = nullptr;  ///< The highest price that can ever fit its limits.
};

/// How long until a quota admits the charge's price; 0 if it does now.
inline Micros quota_wait(const Quota& quota, const QuotaState& count, const Charge& charge) {
  if (fits(quota, count, charge.price.quota)) return 0;
  return std::max<Micros>(count.period_end * kSecond - charge.now.wall, 1);
}

inline Balances balances_of(const Charge& charge, const Receipt& receipt, const ClaimTerms* terms) {
  Balances balances;
  const bool refused = receipt.status == ChargeStatus::refused;
  for (std::size_t i = 0; i < receipt.states.size(); ++i) {
    const Scope scope = terms[i].scope;
    const Allowance& allowance = charge.claims[i].allowance();
    const AllowanceState& state = receipt.states[i];
    if (allowance.bucket) {
      const Bucket& bucket = *allowance.bucket;
      const Units tokens = state.bucket.tokens;
      const Micros wait =
          refused ? wait_for(bucket, state.bucket, charge.price.bucket, charge.now.monotonic) : 0;
      balances.emplace_back(LimitKind::bucket, scope, bucket.burst, bucket.burst - tokens,
                            std::max<Units>(tokens, 0), wait, 0, &bucket, nullptr);
    }
    for (std::size_t q = 0; q < state.quotas.size(); ++q) {
      const Quota& quota = allowance.quotas[q];
      const QuotaState& count = state.quotas[q];
      const Micros wait = refused ? quota_wait(quota, count, charge) : 0;
      balances.emplace_back(LimitKind::quota, scope, quota.limit, count.used,
                            remaining(quota, count), wait, count.period_end, nullptr, &quota);
    }
  }
  return balances;
}

}  // namespace detail
}  // namespace tilegate
