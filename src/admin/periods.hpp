#pragma once

// A consumer's billing periods. `account` is null for a consumer that the policy does not list.

#include "tilegate/policy/policy.hpp"

namespace tilegate::admin {

inline int billing_day_of(const detail::Account* account) {
  return account != nullptr ? account->consumer->billing_day : 1;
}

/// The name of the period that holds `time`.
inline Month billing_month(const Policy& policy, const detail::Account* account, UnixSeconds time) {
  return policy.calendar().billing_month(time, billing_day_of(account));
}

inline Period billing_period(const Policy& policy, const detail::Account* account, Month month) {
  return policy.calendar().billing_period(month, billing_day_of(account));
}

/// In the policy's time zone.
inline absl::CivilDay day_at(const Policy& policy, UnixSeconds time) {
  return absl::ToCivilDay(absl::FromUnixSeconds(time), policy.calendar().zone());
}

}  // namespace tilegate::admin
