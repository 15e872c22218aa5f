#include "analysis/simulate/callers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "admin/describe.hpp"
#include "admin/text.hpp"
#include "http/message.hpp"

namespace tilegate::analysis {
namespace {

/// Whose limit delayed or refused the request, and which.
std::pair<std::string, std::string> limit_in_the_way(const Decision& decision) {
  const OutcomeGroup group = group_of(decision);
  if (group == OutcomeGroup::overloaded || decision.pool_wait() > decision.bucket_wait()) {
    return {fmt::format("pool {}", decision.pool()),
            admin::counted(
                static_cast<std::uint64_t>(decision.internals().state.pool()->definition->slots),
                "slot")};
  }
  const LimitKind kind =
      group == OutcomeGroup::quota_exhausted ? LimitKind::quota : LimitKind::bucket;
  for (const Balance& balance : decision.balances()) {
    const bool is_short =
        group == OutcomeGroup::waited ? balance.used > balance.limit : balance.wait > 0;
    if (group == OutcomeGroup::other || balance.kind != kind || !is_short) continue;
    const Allowance alone =
        kind == LimitKind::bucket ? Allowance{*balance.bucket} : Allowance{{}, {*balance.quota}};
    return {owner_of_limits(decision, balance.scope), admin::limit_lines(alone, false).front()};
  }
  const bool has_owner = decision.internals().grant != nullptr || decision.scope() == Scope::key;
  return {has_owner ? owner_of_limits(decision, decision.scope()) : "",
          std::string(decision.reason())};
}

bool demands_more(const CallerRecord* a, const CallerRecord* b) {
  return std::tie(b->demand, a->name, a->load, a->is_consumer) <
         std::tie(a->demand, b->name, b->load, b->is_consumer);
}

}  // namespace

std::string CallerRecord::sweep_text() const {
  const std::optional<ZoomProfile::Sweep> sweep = zooms.sweep();
  return sweep ? fmt::format("{}-{}", sweep->from, sweep->to) : "";
}

std::string Callers::anonymous_name(const http::Request& request) const {
  // A session may be a credential.
  if (!request.session.empty()) {
    return fmt::format("session {:012x}", Key::of(KeyKind::session, request.session).low >> 16);
  }
  const PolicyDefinition& policy = sandbox_.policy().definition();
  const std::optional<Address> address = http::client_address(request, policy.trusted_proxies);
  if (!address) return "(no address)";
  const int bits = address->is_v4() ? policy.anonymous.ipv4_prefix : policy.anonymous.ipv6_prefix;
  const bool is_whole = bits == (address->is_v4() ? 32 : 128);
  return is_whole ? address->to_string() : Network(*address, bits).to_string();
}

void Callers::add(const RecordedRequest& recorded, const http::Request& request,
                  const Comparison& comparison) {
  const Decision& decision = comparison.decision;
  std::string_view consumer = decision.consumer();
  if (consumer.empty() && comparison.baseline != nullptr)
    consumer = comparison.baseline->consumer();
  const bool is_consumer = !consumer.empty();
  const auto [place, is_new] = records_.try_emplace(
      {is_consumer ? std::string(consumer) : anonymous_name(request), recorded.load, is_consumer});
  CallerRecord& caller = place->second;
  if (is_new) std::tie(caller.name, caller.load, caller.is_consumer) = place->first;

  const UnixSeconds time = decision.time() / kSecond;
  caller.tally.add(comparison);
  caller.demand = add_to_total(caller.demand, comparison.asked.quota);
  caller.second.add(time, comparison.asked.bucket);
  caller.minute.add(time / 60, comparison.asked.bucket);
  caller.day.add(sandbox_.policy().calendar().period(PeriodUnit::day, time).start,
                 comparison.asked.quota);
  if (decision.internals().grant != nullptr) caller.tier = owner_of_limits(decision);
  if (detail_.needs) caller.needs.add(comparison);
  const OutcomeGroup group = group_of(decision);
  if (detail_.zooms) {
    const http::Quote quote = sandbox_.filter().quote(request);
    if (quote.price) caller.zooms.add(quote.request);
    if (const auto zoom = detail::zoom_of(quote.request); zoom && quote.price)
      ++zooms_[*zoom][group];
  }
  if (!detail_.times) return;
  Timeline::Bin event = {time};
  event.requests[group] = 1;
  event.cost[group] = static_cast<double>(decision.price().quota);
  caller.timeline.add(event);
  timeline_.add(event);
  if (group == OutcomeGroup::served) return;
  LimitRecord& limit = limits_[limit_in_the_way(decision)];
  if (limit.callers.empty()) limit.first = decision.time();
  limit.last = decision.time();
  limit.callers.insert(&caller);
  ++limit.requests[group];
}

std::vector<const CallerRecord*> Callers::by_demand() const {
  std::vector<const CallerRecord*> callers;
  callers.reserve(records_.size());
  for (const auto& entry : records_) callers.push_back(&entry.second);
  std::sort(callers.begin(), callers.end(), demands_more);
  return callers;
}

std::vector<Advice> Callers::advice(double percent) const {
  std::vector<const Needs*> needs;
  for (const CallerRecord* caller : by_demand()) needs.push_back(&caller->needs);
  return advise(needs, percent);
}

std::vector<const CallerRecord*> Callers::by_change() const {
  std::vector<const CallerRecord*> callers = by_demand();
  const auto is_unchanged = [](const CallerRecord* caller) { return !caller->tally.changed(); };
  callers.erase(std::remove_if(callers.begin(), callers.end(), is_unchanged), callers.end());
  const auto rank = [](const CallerRecord* caller) {
    return std::pair(caller->tally.newly_refused, std::abs(caller->tally.cost_change()));
  };
  std::sort(callers.begin(), callers.end(), [&](const CallerRecord* a, const CallerRecord* b) {
    return rank(a) != rank(b) ? rank(a) > rank(b) : demands_more(a, b);
  });
  return callers;
}

}  // namespace tilegate::analysis
