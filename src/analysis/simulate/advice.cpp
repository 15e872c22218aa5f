#include "analysis/simulate/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "pool/queueing.hpp"

namespace tilegate::analysis {
namespace {

double units_a_second(const Bucket& bucket) { return 1 / bucket.rate.seconds_a_unit(); }

/// Up to two significant digits.
Units round_figure(double amount) {
  const double step =
      std::pow(10, std::max(std::floor(std::log10(std::max(amount, 1.0))) - 1, 0.0));
  return static_cast<Units>(
      std::min(std::ceil(amount / step) * step, static_cast<double>(kMaxUnits)));
}

/// By how many times the limits fall short of it.
double shortfall(const Needs::Need& need, const Allowance& present) {
  if (!need.was_refused) return 0;
  double most = present.bucket ? need.bursts[0] / static_cast<double>(present.bucket->burst) : 0;
  for (std::size_t q = 0; q < present.quotas.size(); ++q) {
    if (present.quotas[q].on_exceed == OnExceed::allow) continue;
    const Units limit = std::max<Units>(present.quotas[q].limit, 1);
    most = std::max(most, static_cast<double>(need.limits[q]) / static_cast<double>(limit));
  }
  return std::max(most, 1.0);
}

/// A larger burst, or else the least rate at which the present burst is enough.
std::vector<Advice::BucketChange> bucket_changes(const Bucket& present, const Needs::Need& need) {
  const auto burst = static_cast<double>(present.burst);
  if (need.bursts[0] <= burst) return {};
  const double rate = units_a_second(present);
  std::vector<Advice::BucketChange> changes = {{rate, round_figure(need.bursts[0])}};
  for (std::size_t i = 1; i < need.bursts.size(); ++i) {
    if (need.bursts[i] > burst) continue;
    changes.push_back(
        {static_cast<double>(round_figure(rate * Needs::kRateFactors[i])), present.burst});
    break;
  }
  return changes;
}

Advice advise_on(const detail::Grant& grant, std::vector<const Needs::Need*> needs,
                 double percent) {
  const Allowance& present = grant.counters.allowance;
  Advice advice;
  advice.owner = needs.front()->owner;
  if (grant.counters.name != "default/all-day") advice.rule = grant.counters.name;
  advice.present = &present;
  advice.callers = needs.size();
  advice.refused = static_cast<std::size_t>(std::count_if(
      needs.begin(), needs.end(), [](const auto* need) { return need->was_refused; }));
  const auto wanted =
      static_cast<std::size_t>(std::ceil(percent * static_cast<double>(needs.size()) / 100 - 1e-9));
  advice.spared = std::max(wanted, advice.callers - advice.refused);

  std::sort(needs.begin(), needs.end(), [&](const auto* a, const auto* b) {
    return shortfall(*a, present) < shortfall(*b, present);
  });
  Needs::Need most;
  for (std::size_t i = advice.callers - advice.refused; i < advice.spared; ++i) {
    for (std::size_t f = 0; f < most.bursts.size(); ++f)
      most.bursts[f] = std::max(most.bursts[f], needs[i]->bursts[f]);
    for (std::size_t q = 0; q < most.limits.size(); ++q)
      most.limits[q] = std::max(most.limits[q], needs[i]->limits[q]);
  }
  if (present.bucket) advice.buckets = bucket_changes(*present.bucket, most);
  for (std::size_t q = 0; q < present.quotas.size(); ++q) {
    Quota quota = present.quotas[q];
    if (quota.on_exceed == OnExceed::allow || most.limits[q] <= quota.limit) continue;
    quota.limit = round_figure(static_cast<double>(most.limits[q]));
    advice.quotas.push_back(quota);
  }
  return advice;
}

/// Whether some limits of the caller's own would have served it.
bool depends_on_limits(const Decision& decision) {
  const Decision::Internals inner = decision.internals();
  if (inner.grant == nullptr || inner.grant->disallowed) return false;
  if (decision.outcome() != Outcome::too_expensive) return true;
  return decision.ceiling() &&
         decision.ceiling() != inner.domain.pricing(inner.plan).settings.max_cost;
}

}  // namespace

std::string owner_of_limits(const Decision& decision, Scope scope) {
  if (scope == Scope::channel) return fmt::format("channel {}", decision.channel());
  if (scope == Scope::network) return "per_network";
  if (scope == Scope::together) return "together";
  if (scope != Scope::consumer) {
    return fmt::format("{} {}/{}", scope == Scope::key ? "key" : "per_visitor of",
                       decision.consumer(), decision.key());
  }
  if (!decision.tier().empty()) return std::string(decision.tier());
  return decision.consumer().empty() ? "anonymous" : std::string(decision.consumer());
}

void Needs::add(const Comparison& comparison) {
  const Decision& decision = comparison.decision;
  if (!depends_on_limits(decision)) return;
  const detail::Grant* const grant = decision.internals().grant;
  const Allowance& allowance = grant->counters.allowance;
  Need& need = needs_[grant];
  if (need.owner.empty()) need.owner = owner_of_limits(decision);
  const Outcome outcome = decision.unenforced().value_or(decision.outcome());
  if (outcome != Outcome::allowed && outcome != Outcome::overloaded &&
      decision.scope() == Scope::consumer) {
    need.was_refused = true;
  }
  if (allowance.bucket)
    add_to_bucket(comparison, *allowance.bucket, uses_[{grant, decision.domain()}], need);
  for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
    const Quota& quota = allowance.quotas[q];
    Peak& peak =
        uses_[{grant, quota.scope == QuotaScope::domain ? decision.domain() : ""}].quotas[q];
    peak.add(decision.internals().charge.claims[0].period_ends[q], comparison.asked.quota);
    peak.refund(comparison.asked.quota - decision.price().quota);
    need.limits[q] = std::max(need.limits[q], peak.most());
  }
}

void Needs::add_to_bucket(const Comparison& comparison, const Bucket& bucket, Use& use,
                          Need& need) {
  const Decision& decision = comparison.decision;
  const double elapsed =
      static_cast<double>(std::max<Micros>(decision.time() - use.updated, 0)) / kSecond;
  use.updated = std::max(use.updated, decision.time());
  const double max_wait =
      static_cast<double>(pool::max_wait_of(decision.internals().state)) / kSecond;
  const auto asked = static_cast<double>(comparison.asked.bucket);
  for (std::size_t i = 0; i < kRateFactors.size(); ++i) {
    const double rate = units_a_second(bucket) * kRateFactors[i];
    const double before = std::max(use.backlogs[i] - rate * elapsed, 0.0);
    need.bursts[i] = std::max({need.bursts[i], before + asked - rate * max_wait, asked});
    use.backlogs[i] = before + static_cast<double>(decision.price().bucket);
  }
}

std::string Advice::text() const {
  std::vector<std::string> steps;
  if (!buckets.empty()) {
    steps.push_back(
        fmt::format("raise `burst` from {} to {}", present->bucket->burst, buckets[0].burst));
    if (buckets.size() > 1) {
      steps.back() +=
          fmt::format(", or `rate` from {:g} to {:.0f} a second", buckets[0].rate, buckets[1].rate);
    }
  }
  for (const Quota& quota : quotas) {
    steps.push_back(fmt::format("raise the `limit` for a {}{} to {}", to_string(quota.unit),
                                quota.scope == QuotaScope::account ? " across domains" : "",
                                quota.limit));
  }
  return fmt::format("{}", fmt::join(steps, "; and "));
}

std::vector<Advice> advise(const std::vector<const Needs*>& callers, double percent) {
  std::map<const detail::Grant*, std::vector<const Needs::Need*>> by_allowance;
  for (const Needs* caller : callers) {
    for (const auto& [grant, need] : caller->by_allowance()) by_allowance[grant].push_back(&need);
  }
  std::vector<Advice> all;
  for (const auto& [grant, needs] : by_allowance) {
    Advice advice = advise_on(*grant, needs, percent);
    if (advice.refused > 0) all.push_back(std::move(advice));
  }
  std::sort(all.begin(), all.end(), [](const Advice& a, const Advice& b) {
    return std::tie(b.refused, a.owner, a.rule) < std::tie(a.refused, b.owner, b.rule);
  });
  return all;
}

}  // namespace tilegate::analysis
