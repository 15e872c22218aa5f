#include <fmt/format.h>

#include <algorithm>

#include "policy/advice.hpp"

namespace tilegate::policy_file {
namespace {

/// A consumer's billing periods under one policy.
class Billing {
 public:
  Billing(const Policy& policy, const detail::Account& account)
      : calendar_(policy.calendar()), terms_(policy.compiled().terms_of(account.id())) {}

  int day() const { return terms_.billing_day; }
  Month month_at(UnixSeconds time) const { return calendar_.billing_month(time, day()); }
  Month month_of(absl::CivilDay date) const { return month_at(calendar_.start_of(date)); }

  /// Whether a top-up raises a monthly quota in the period of that date.
  bool is_topped_up(absl::CivilDay date) const {
    const Period period = calendar_.billing_period(month_of(date), day());
    const auto [first, last] = terms_.raised.equal_range(period.end);
    return std::any_of(first, last,
                       [&](const auto& each) { return each.second.start == period.start; });
  }

 private:
  const Calendar& calendar_;
  const detail::AccountTerms& terms_;
};

void warn_of_reopened_period(const detail::Account& account, const Billing& old,
                             const Billing& present, UnixSeconds now, Diagnostics& report) {
  const Month month = present.month_at(now);
  if (month.index >= old.month_at(now).index) return;
  report.warning(
      account.consumer->origin,
      fmt::format("with its new `billing_day`, {} is billed for {}-{:02} again until that day",
                  quote(account.consumer->name), month.year(), month.month()),
      "if that period has been invoiced, invoice what it gains, or change the day once it has "
      "passed");
}

void warn_of_moved_top_ups(const detail::Account& account, const Billing& old,
                           const Billing& present, UnixSeconds now, Diagnostics& report) {
  for (const TopUp& top_up : account.consumer->top_ups) {
    const bool counted = old.month_of(top_up.date) == old.month_at(now);
    const bool counts = present.month_of(top_up.date) == present.month_at(now);
    if (counted == counts || !old.is_topped_up(top_up.date)) continue;
    report.warning(
        top_up.origin,
        fmt::format("with its new `billing_day`, this top-up of {} {} the present period",
                    quote(account.consumer->name), counts ? "moves into" : "leaves"),
        counts ? "change its `date` if it was bought for another period"
               : "set its `date` to today, or the consumer loses these units now");
  }
}

}  // namespace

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

void warn_of_new_billing_days(const Policy& before, const Policy& after, UnixSeconds now,
                              Diagnostics& report) {
  for (const detail::Account& account : after.compiled().accounts) {
    if (!account.has_terms || !before.compiled().accounts_by_name.contains(account.key().low))
      continue;
    const Billing old(before, account);
    const Billing present(after, account);
    if (old.day() == present.day()) continue;
    warn_of_reopened_period(account, old, present, now, report);
    warn_of_moved_top_ups(account, old, present, now, report);
  }
}

}  // namespace tilegate::policy_file
