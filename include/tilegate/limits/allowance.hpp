#pragma once

// A bucket and its quotas together: all of them admit a price, or none is charged.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "tilegate/inline_list.hpp"
#include "tilegate/limits/quota.hpp"
#include "tilegate/limits/token_bucket.hpp"

namespace tilegate {

inline constexpr std::size_t kMaxQuotas = 8;

/// What a caller may spend. With no bucket and no quota it is unlimited.
struct Allowance {
  std::optional<Bucket> bucket = {};
  std::vector<Quota> quotas = {};  ///< At most `kMaxQuotas`, no two with one unit and scope.

  bool unlimited() const { return !bucket && quotas.empty(); }
};

/// The state of an allowance's counters at one instant, refilled and rolled over.
struct AllowanceState {
  BucketState bucket;                         ///< Unused where there is no bucket.
  InlineList<QuotaState, kMaxQuotas> quotas;  ///< In the allowance's order.
};

/// Whether the quotas admit the price now, and the bucket within `max_wait`.
inline bool fits(const Allowance& allowance, const AllowanceState& state, Price price,
                 Micros max_wait = 0) {
  if (allowance.bucket && !fits_within(*allowance.bucket, state.bucket, price.bucket, max_wait)) {
    return false;
  }
  for (std::size_t i = 0; i < state.quotas.size(); ++i) {
    if (!fits(allowance.quotas[i], state.quotas[i], price.quota)) return false;
  }
  return true;
}

/// Takes the price from every counter. The caller has seen that it fits.
inline void spend(const Allowance& allowance, AllowanceState& state, Price price) {
  if (allowance.bucket) state.bucket.tokens -= price.bucket;
  for (QuotaState& quota : state.quotas) quota.used = add_to_total(quota.used, price.quota);
}

/// The dearest price that can ever fit. A quota of 0 sets no ceiling: it is how an operator
/// suspends a caller, not a statement about the request.
inline Price ceiling(const Allowance& allowance) {
  Price most = {allowance.bucket ? ceiling(*allowance.bucket) : kMaxTotal, kMaxTotal};
  for (const Quota& quota : allowance.quotas) {
    if (quota.on_exceed == OnExceed::refuse && quota.limit > 0) {
      most.quota = std::min(most.quota, quota.limit);
    }
  }
  return most;
}

/// The lowest part of a ceiling that `price` is above, if it is above any.
constexpr std::optional<Units> ceiling_exceeded(Price most, Price price) {
  if (price.bucket <= most.bucket && price.quota <= most.quota) return std::nullopt;
  return std::min(price.bucket > most.bucket ? most.bucket : kMaxTotal,
                  price.quota > most.quota ? most.quota : kMaxTotal);
}

}  // namespace tilegate
