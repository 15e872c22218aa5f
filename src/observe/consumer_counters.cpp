#include "observe/consumer_counters.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "store/remote/in_flight_calls.hpp"

namespace tilegate::detail {

AccountsById accounts_by_id(const Policy& policy) {
  AccountsById accounts;
  for (const Account& account : policy.compiled().accounts) accounts[account.id()] = &account;
  return accounts;
}

std::vector<const Counters*> counters_in(const Plan* plan, std::string_view domain) {
  std::vector<const Counters*> found;
  if (plan == nullptr) return found;
  const auto add = [&](const Grant& grant) {
    const auto same = [&](const Counters* each) { return each->key == grant.counters.key; };
    if (grant.counters.allowance.unlimited()) return;
    if (std::none_of(found.begin(), found.end(), same)) found.push_back(&grant.counters);
  };
  for (const Schedule& schedule : plan->schedules()) {
    if (!holds_domain(schedule.rule(), domain)) continue;
    add(schedule.all_day());
    for (const Grant& grant : schedule.timed()) add(grant);
    if (holds_everyone(schedule.rule())) break;
  }
  return found;
}

Charge read_only_charge(const ConsumerCounters& target, const std::shared_ptr<const Policy>& policy,
                        Instant now) {
  Charge charge;
  charge.now = now;
  charge.intent = Intent::read;
  charge.on_failure = FailMode::closed;
  charge.domain = target.domain->name;
  charge.domain_key = target.domain->key;
  charge.anchor = policy;
  Claim& claim = charge.claims.emplace_back();
  claim.owner = Owner::consumer(target.consumer_id);
  const AccountTerms& terms = policy->compiled().terms_of(target.consumer_id);
  claim.counters = &terms.in_force(*target.counters, charge.domain, now.unix_seconds());
  for (const Quota& quota : claim.allowance().quotas) {
    claim.period_ends.push_back(
        policy->calendar().period(quota.unit, now.unix_seconds(), terms.billing_day).end);
  }
  return charge;
}

absl::Status read_counters(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                           Instant now, std::vector<ConsumerCounters>& list) {
  // Enough to share a round trip, and few enough not to delay the requests behind them.
  constexpr std::size_t kBatch = 64;
  remote::InFlightCalls calls;
  std::atomic<bool> failed{false};
  for (std::size_t asked = 0; asked < list.size();) {
    for (const std::size_t end = std::min(asked + kBatch, list.size()); asked < end; ++asked) {
      const auto keep = [&failed, &target = list[asked]](const Receipt& receipt) {
        if (receipt.degraded || receipt.states.empty()) return failed.store(true);
        target.state = receipt.states[0];
      };
      calls.charge(store, read_only_charge(list[asked], policy, now), nullptr, keep);
    }
    calls.wait(Deadline::max());  // The store has a deadline of its own.
    if (failed) return absl::UnavailableError("the store does not answer");
  }
  return absl::OkStatus();
}

absl::Status probe_store(CounterStore& store, const std::shared_ptr<const Policy>& policy,
                         Instant now) {
  static const Counters kProbe = {"", {}, {std::nullopt, {Quota{1}}}};
  std::vector<ConsumerCounters> probe = {{"", &policy->compiled().domains.front(), &kProbe}};
  return read_counters(store, policy, now, probe);
}

}  // namespace tilegate::detail
