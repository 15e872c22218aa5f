#pragma once

// Works out a consumer's expiry and billing day, and which limits its top-ups raise and when.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "tilegate/policy/detail/check_rules.hpp"

namespace tilegate::detail {

inline UnixSeconds expiry_of(const std::optional<DateTime>& time, const Calendar& calendar) {
  if (!time) return kNever;
  return time->is_utc ? time->civil - absl::CivilSecond() : calendar.start_of(time->civil);
}

/// Applies one top-up to the grants of a plan.
class TopUpCompiler {
 public:
  TopUpCompiler(const TopUp& top_up, const Plan& plan, const CompiledPolicy& policy)
      : top_up_(top_up), plan_(plan), policy_(policy) {
    // Of two quotas of one length, a top-up without a domain means the one for all domains.
    const QuotaScope meant = top_up.domain.empty() ? QuotaScope::account : QuotaScope::domain;
    const auto rank = [&](const Quota& quota) {
      return std::pair(quota.unit, quota.scope == meant);
    };
    for_each_quota([&](std::string_view domain, const Grant& /*grant*/, const Quota& quota) {
      if (is_named(domain) && (longest_ == nullptr || rank(*longest_) < rank(quota))) {
        longest_ = &quota;
      }
    });
  }

  /// Null if the plan has no quota in the top-up's domain.
  const Quota* longest() const { return longest_; }

  bool is_ambiguous() const {
    std::optional<std::string_view> first;
    bool several = false;
    for_each_raised([&](std::string_view domain, const Grant& /*grant*/, const Quota& /*quota*/) {
      if (!first) first = domain;
      several = several || domain != *first;
    });
    return several && longest_->scope == QuotaScope::domain;
  }

  void apply(AccountTerms& terms) const {
    const Period period = policy_.calendar.period(
        longest_->unit, policy_.calendar.start_of(top_up_.date), terms.billing_day);
    for_each_raised([&](std::string_view domain, const Grant& usual, const Quota& quota) {
      Grant& grant = raised_grant(terms, usual, domain, period);
      const auto index = static_cast<std::size_t>(&quota - usual.counters.allowance.quotas.data());
      Units& limit = grant.counters.allowance.quotas[index].limit;
      limit = std::min(limit + top_up_.units, kMaxUnits);
      grant.dearest = ceiling(grant.counters.allowance);
    });
  }

 private:
  bool is_named(std::string_view domain) const {
    return top_up_.domain.empty() || top_up_.domain == domain;
  }

  template <typename Visit>
  void for_each_quota(Visit visit) const {
    for (const ResolvedDomain& domain : policy_.domains) {
      plan_.for_each_grant([&](const Rule& rule, const Grant& grant) {
        if (!holds_domain(rule, domain.name)) return;
        for (const Quota& quota : grant.counters.allowance.quotas) visit(domain.name, grant, quota);
      });
    }
  }

  /// A quota for all domains has one count, and so is raised in all of them.
  template <typename Visit>
  void for_each_raised(Visit visit) const {
    for_each_quota([&](std::string_view domain, const Grant& grant, const Quota& quota) {
      if (quota.unit != longest_->unit || quota.scope != longest_->scope) return;
      if (is_named(domain) || quota.scope == QuotaScope::account) visit(domain, grant, quota);
    });
  }

  static Grant& raised_grant(AccountTerms& terms, const Grant& usual, std::string_view domain,
                             Period period) {
    for (auto& [end, each] : terms.raised) {
      if (each.usual == &usual.counters && each.domain == domain && each.start == period.start &&
          end == period.end) {
        return each.grant;
      }
    }
    const RaisedGrant added = {&usual.counters, domain, period.start, usual};
    return terms.raised.emplace(period.end, added)->second.grant;
  }

  const TopUp& top_up_;
  const Plan& plan_;
  const CompiledPolicy& policy_;
  const Quota* longest_ = nullptr;
};

inline void add_top_up(const TopUp& top_up, const Account& account, const CompiledPolicy& policy,
                       AccountTerms& terms, Diagnostics& report) {
  check_amount(top_up.units, 1, "units", top_up.origin, report);
  if (!top_up.domain.empty()) check_domain(top_up.domain, top_up.origin, policy, report);
  if (top_up.date.year() < 1971 || top_up.date.year() > 2098) {
    report.error(top_up.origin, "the `date` of a top-up is out of range",
                 "give the day of purchase");
  }
  if (report.has_errors()) return;  // The plan may lack what was malformed.
  std::optional<TopUpCompiler> compiler;
  if (account.plan != nullptr) compiler.emplace(top_up, *account.plan, policy);
  const std::string consumer = quote(account.consumer->name);
  if (!compiler || compiler->longest() == nullptr) {
    report.error(top_up.origin, fmt::format("{} has no quota for this top-up to raise", consumer),
                 "give its tier a `limit` and a `limit_unit`, or remove the top-up");
  } else if (compiler->is_ambiguous()) {
    report.error(top_up.origin,
                 fmt::format("the longest quota of {} counts in each domain by itself", consumer),
                 "say with `domain` which of them the top-up is for");
  } else {
    compiler->apply(terms);
  }
}

/// Needs the account's plan, and the policy's domains.
inline void add_terms(Account& account, CompiledPolicy& policy, Diagnostics& report) {
  const Consumer& consumer = *account.consumer;
  if (!consumer.expires && consumer.billing_day == 1 && consumer.top_ups.empty()) return;
  if (consumer.billing_day < 1 || consumer.billing_day > 31) {
    report.error(consumer.origin, fmt::format("`billing_day` is {}", consumer.billing_day),
                 "use a day from 1 to 31");
    return;
  }
  AccountTerms terms = {expiry_of(consumer.expires, policy.calendar), consumer.billing_day};
  for (const TopUp& top_up : consumer.top_ups) add_top_up(top_up, account, policy, terms, report);
  account.has_terms = true;
  policy.terms_by_id[account.id()] = std::move(terms);
}

}  // namespace tilegate::detail
