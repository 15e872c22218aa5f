#include "store/remote/charges.hpp"

#include <cstdint>
#include <memory>
#include <string>

namespace tilegate::remote {

Key terms_of(const Charge& charge, std::size_t claim) {
  const Claim& terms = charge.claims[claim];
  const Allowance& allowance = terms.allowance();
  InlineList<std::int64_t, 5 + 3 * kMaxQuotas> numbers;
  numbers.push_back(claim == 0 && charge.meter ? charge.meter->index : -1);
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    numbers.push_back(bucket->rate.units());
    numbers.push_back(bucket->rate.period());
    numbers.push_back(bucket->burst);
    numbers.push_back(bucket->overdraft);
  }
  for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
    const Quota& quota = allowance.quotas[q];
    numbers.push_back(quota.limit);
    numbers.push_back(terms.period_ends[q]);
    numbers.push_back(static_cast<int>(quota.unit) << 16 | static_cast<int>(quota.scope) << 8 |
                      static_cast<int>(quota.on_exceed));
  }
  const XXH128_hash_t hash = XXH3_128bits(numbers.begin(), numbers.size() * sizeof(std::int64_t));
  return bucket_key(terms, charge.domain_key) + Key{hash.low64, hash.high64};
}

Charge single_claim_charge(const Claim& claim, std::string_view domain,
                           std::optional<Month> meter) {
  struct Kept {
    Counters counters;
    std::string domain;
  };
  const auto kept = std::make_shared<Kept>(Kept{*claim.counters, std::string(domain)});
  Charge charge;
  charge.domain = kept->domain;
  charge.domain_key = Key::of(KeyKind::domain, domain);
  charge.claims.push_back(claim);
  charge.claims[0].counters = &kept->counters;
  charge.meter = meter;
  charge.anchor = kept;
  return charge;
}

Charge single_claim_charge(const Charge& charge, std::size_t claim) {
  return single_claim_charge(charge.claims[claim], charge.domain,
                             claim == 0 ? charge.meter : std::nullopt);
}

}  // namespace tilegate::remote
