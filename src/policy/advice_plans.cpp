#include <fmt/format.h>

#include "policy/advice.hpp"

namespace tilegate::policy_file {

void advise_on_keys(const PolicyDefinition& policy, Report& report) {
  for (const Consumer& consumer : policy.consumers) {
    for (const ApiKey& key : consumer.keys) {
      if (key.origins != std::vector<std::string>{"none"}) continue;
      report.warning(key.origin,
                     fmt::format("the key {} works in no web page, since its only origin is `none`",
                                 quote(key.name)),
                     "list the sites beside it, or remove `origins` to allow them all");
    }
  }
}

void warn_of_reopened_periods(const Policy& before, const Policy& after, UnixSeconds now,
                              Diagnostics& report) {
  const auto month_in = [&](const Policy& policy, std::string_view id) {
    return policy.calendar().billing_month(now, policy.compiled().terms_of(id).billing_day);
  };
  for (const detail::Account& account : after.compiled().accounts) {
    if (!account.has_terms || !before.compiled().accounts_by_name.contains(account.key().low))
      continue;
    const Month month = month_in(after, account.id());
    if (month.index >= month_in(before, account.id()).index) continue;
    report.warning(
        account.consumer->origin,
        fmt::format("with its new `billing_day`, {} is billed for {}-{:02} again until that day",
                    quote(account.consumer->name), month.year(), month.month()),
        "if that period has been invoiced, invoice what it gains, or change the day once it has "
        "passed");
  }
}

}  // namespace tilegate::policy_file
