#include "observe/prometheus/expiry_gauges.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

namespace tilegate::detail {

void add_expiry_gauges(const Policy& policy, UnixSeconds now, std::size_t room,
                       Families& families) {
  const CompiledPolicy& compiled = policy.compiled();
  std::vector<std::tuple<UnixSeconds, std::string_view, std::string_view>> coming;
  for (const Account& account : compiled.accounts) {
    const UnixSeconds own = account.has_terms ? compiled.terms_of(account.id()).expires : kNever;
    if (!account.active || own <= now) continue;
    const Consumer& consumer = *account.consumer;
    if (own != kNever) coming.emplace_back(own, consumer.name, "");
    for (const ApiKey& key : consumer.keys) {
      const UnixSeconds time = compiled.find_holder(key.digest).key->expires;
      if (key.active && now < time && time != kNever)
        coming.emplace_back(time, consumer.name, key.name);
    }
  }
  std::sort(coming.begin(), coming.end());
  coming.resize(std::min(coming.size(), room));

  Family expiry = Family::gauge("tilegate_expiry_timestamp_seconds",
                                "When a key expires or, without a key's name, its tenant.");
  for (const auto& [time, tenant, key] : coming) {
    expiry.set({{"tenant", label_text(tenant)}, {"key", label_text(key)}}, time);
  }
  expiry.move_to(families);
}

}  // namespace tilegate::detail
