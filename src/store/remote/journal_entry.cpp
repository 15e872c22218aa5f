#include "store/remote/journal_entry.hpp"

#include "store/remote/charges.hpp"

namespace tilegate::remote {
namespace {

JournalEntry entry_of(const Owner& owner, std::string_view domain) {
  JournalEntry entry;
  entry.counter.owner = owner.key;
  entry.counter.owner_kind = owner.kind;
  entry.id = owner.id.view();
  entry.domain = domain;
  return entry;
}

}  // namespace

JournalEntry JournalEntry::meter_of(const Charge& charge) {
  JournalEntry entry = entry_of(charge.claims[0].owner, charge.domain);
  entry.counter.period = charge.meter->index;
  entry.counter.is_meter = 1;
  return entry;
}

JournalEntry JournalEntry::quota_of(const Charge& charge, std::size_t claim, std::size_t quota) {
  const Claim& terms = charge.claims[claim];
  const Quota& limits = terms.allowance().quotas[quota];
  JournalEntry entry = entry_of(terms.owner, charge.domain);
  entry.counter.counters = terms.counters->key;
  entry.counter.period = terms.period_ends[quota];
  entry.counter.limit = limits.limit;
  entry.counter.unit = limits.unit;
  entry.counter.scope = limits.scope;
  entry.counter.on_exceed = limits.on_exceed;
  return entry;
}

Key JournalEntry::key() const {
  const XXH128_hash_t hash = XXH3_128bits(&counter, sizeof counter);
  return Key{hash.low64, hash.high64} + Key::of(KeyKind::consumer, id.view()) +
         Key::of(KeyKind::domain, domain.view());
}

Charge JournalEntry::record(Units units, Instant now) const {
  Counters counters = {{}, counter.counters, {}};
  Claim claim;
  claim.owner = {counter.owner_kind, counter.owner, id};
  claim.counters = &counters;
  std::optional<Month> meter;
  if (counter.is_meter != 0) {
    meter = Month{static_cast<std::int32_t>(counter.period)};
  } else {
    counters.allowance.quotas = {{counter.limit, counter.unit, counter.scope, counter.on_exceed}};
    claim.period_ends.push_back(counter.period);
  }
  Charge charge = single_claim_charge(claim, domain.view(), meter);
  charge.now = now;
  charge.price = {0, units};
  charge.intent = Intent::record;
  charge.unlisted = true;  // It may be.
  return charge;
}

}  // namespace tilegate::remote
