#pragma once

// Makes the charges that a gate would, for tests that have no policy.

#include <absl/time/civil_time.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/limits/calendar.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::conformance {

/// A UTC time in microseconds since the Unix epoch.
inline Micros utc(int year, int month, int day, int hour = 0, int minute = 0, int second = 0) {
  return (absl::CivilSecond(year, month, day, hour, minute, second) - absl::CivilSecond()) *
         kSecond;
}

inline Allowance bucket_of(Rate rate, Units burst, Units overdraft = 0) {
  return {Bucket{rate, burst, overdraft}};
}

inline Allowance quota_of(Units limit, PeriodUnit unit = PeriodUnit::month) {
  return {std::nullopt, {Quota{limit, unit}}};
}

/// An owner, and what it may spend.
struct Party {
  Owner owner;
  Allowance allowance;
  std::string counters = "default/all-day";
};

inline Party consumer(std::string_view name, Allowance allowance) {
  return {Owner::consumer(name), std::move(allowance)};
}

inline Party channel(std::string_view name, Allowance allowance) {
  return {Owner::channel(name), std::move(allowance)};
}

inline Party anonymous(int number, Allowance allowance) {
  return {Owner::anonymous(Key::of(KeyKind::session, std::to_string(number))),
          std::move(allowance)};
}

/// A charge of `cost` with a claim for each party, and periods in UTC. The first is the caller.
inline Charge make_stacked_charge(Instant now, const std::vector<Party>& parties, Units cost,
                                  std::string_view domain = "maps") {
  struct Kept {
    std::string domain;
    std::array<Counters, kMaxClaims> counters;
  };
  static const Calendar calendar;
  const auto kept = std::make_shared<Kept>();
  kept->domain = domain;

  Charge charge;
  charge.now = now;
  charge.price = {cost, cost};
  charge.domain = kept->domain;
  charge.domain_key = Key::of(KeyKind::domain, domain);
  charge.anchor = kept;
  for (const Party& party : parties) {
    Counters& counters = kept->counters.at(charge.claims.size());
    counters = {party.counters, Key::of(KeyKind::counters, party.counters), party.allowance};
    Claim& added = charge.claims.emplace_back();
    added.owner = party.owner;
    added.counters = &counters;
    for (const Quota& quota : party.allowance.quotas) {
      added.period_ends.push_back(calendar.period(quota.unit, now.unix_seconds()).end);
    }
  }
  const bool is_consumer = parties.front().owner.kind == OwnerKind::consumer;
  if (is_consumer) charge.meter = calendar.month(now.unix_seconds());
  return charge;
}

/// The same for a caller and perhaps a channel.
inline Charge make_charge(Instant now, const Party& caller, Units cost,
                          std::string_view domain = "maps",
                          const std::optional<Party>& shared = std::nullopt) {
  std::vector<Party> parties = {caller};
  if (shared) parties.push_back(*shared);
  return make_stacked_charge(now, parties, cost, domain);
}

}  // namespace tilegate::conformance
