#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <array>
#include <tuple>
#include <utility>

#include "admin/describe.hpp"
#include "admin/lookup.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"
#include "http/routed_request.hpp"
#include "policy/write.hpp"
#include "pool/queueing.hpp"

namespace tilegate::cli {
namespace {

/// Notes each finding twice: as a field for programs, and as a row for people.
class Explainer {
 public:
  Explainer(const Policy& policy, const Caller& caller, Micros at)
      : policy_(policy), caller_(caller), at_(at) {}

  void add_caller(const Decision& decision, const std::string& asked_name) {
    const std::string name(decision.consumer().empty() ? asked_name : decision.consumer());
    const std::string time = time_text(at_ / kSecond);
    const std::optional<Address>& address = caller_.address;
    json_ = {{"consumer", text_or_null(name)},
             {"ip", address ? Json(address->to_string()) : Json()},
             {"at", time},
             {"tier", decision.tier().empty() ? Json() : Json(decision.tier())},
             {"source", admin::source_name(decision.internals().source)},
             {"domains", Json::array()}};
    table_.add({"consumer", name.empty() ? "(anonymous)" : name});
    table_.add({"address", address ? address->to_string() : "none; give one with --ip"});
    table_.add({"time", time});
    add_terms(decision.internals().state);
    if (decision.internals().grant == nullptr) return;
    table_.add({"tier", admin::source_text(decision)});
    const detail::Account* account = decision.internals().account;
    if (account != nullptr && account->group != nullptr) json_["group"] = account->group->name;
  }

  void add_domain(const Decision& decision) {
    Json entry = {{"domain", decision.domain()}};
    table_.add({});
    if (!decision.domain().empty()) table_.add({"domain", std::string(decision.domain())});
    const bool reached_rules = decision.internals().grant != nullptr;
    if (reached_rules) {
      add_plan(decision.internals().plan, decision.domain(), entry);
      add_top_ups(decision, entry);
      add_stacked_limits(decision, entry);
    }
    if (const auto* channel = admin::find_channel(policy_, decision.channel())) {
      entry["channel"] = {{"name", decision.channel()}};
      table_.add({"channel", channel->definition->name + channel_note(*channel)});
      if (reached_rules) add_plan(channel->plan, decision.domain(), entry["channel"]);
    }
    if (reached_rules) add_waiting(decision, entry);
    entry["outcome"] = to_string(decision.outcome());
    if (!decision.allowed()) entry["reason"] = decision.reason();
    table_.add({"outcome",
                fmt::format("{}{}{}", to_string(decision.outcome()), decision.allowed() ? "" : ": ",
                            decision.allowed() ? "" : decision.reason())});
    json_["domains"].push_back(std::move(entry));
  }

  void print(bool as_json) const { as_json ? print_json(json_) : table_.print(); }

 private:
  static std::string channel_note(const detail::ResolvedChannel& channel) {
    if (channel.definition->free) return ", which is free";
    return channel.plan != nullptr ? ", whose callers share these limits too" : "";
  }

  std::string time_text(UnixSeconds time) const {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", absl::FromUnixSeconds(time),
                            policy_.calendar().zone());
  }

  void add_terms(const detail::DecisionState& state) {
    const auto add_time = [&](const char* field, const char* label, UnixSeconds time) {
      if (time == detail::kNever) return;
      json_[field] = time_text(time);
      table_.add({label, time_text(time)});
    };
    if (const detail::AccountTerms* terms = state.account_terms) {
      const Period month =
          policy_.calendar().period(PeriodUnit::month, at_ / kSecond, terms->billing_day);
      add_time("expires", "expires", terms->expires);
      add_time("period_start", "billed from", month.start);
      add_time("period_end", "billed until", month.end);
    }
    if (state.key == nullptr) return;
    const ApiKey& key = *state.key->definition;
    json_["key"] = key.name;
    table_.add({"key", fmt::format("{} ({}), for {}", key.name, admin::place_text(key.origin),
                                   admin::scope_text(key))});
    add_time("key_expires", "key expires", state.key->expires);
  }

  void add_limits(const std::string& label, const detail::Grant& grant, Json& entry) {
    const Allowance& allowance = grant.counters.allowance;
    for (const std::string& limit : admin::limit_lines(allowance, grant.disallowed)) {
      table_.add({label, limit});
    }
    entry = policy_file::range_json(allowance, grant.hours, grant.disallowed);
  }

  void add_top_ups(const Decision& decision, Json& entry) {
    const detail::DecisionState& state = decision.internals().state;
    const detail::Grant& listed = detail::find_grant(state, state.plan, caller_);
    if (&listed == state.grant) return;
    const Allowance& raised = state.grant->counters.allowance;
    for (std::size_t i = 0; i < raised.quotas.size(); ++i) {
      const Quota& quota = raised.quotas[i];
      const Units added = quota.limit - listed.counters.allowance.quotas[i].limit;
      if (added == 0) continue;
      table_.add({"  topped up", fmt::format("by {} to {}", added, admin::quota_text(quota))});
    }
    entry["topped_up"] =
        policy_file::range_json(raised, state.grant->hours, state.grant->disallowed);
  }

  void add_stacked_limits(const Decision& decision, Json& entry) {
    const detail::DecisionState& state = decision.internals().state;
    const auto add = [&](const char* name, const std::optional<detail::Grant>& grant) {
      if (grant) add_limits(fmt::format("  {}", name), *grant, entry[name]);
    };
    if (pool::is_anonymous(state)) {
      add("per_network", policy_.compiled().per_network);
      add("together", policy_.compiled().together);
    }
    if (state.key == nullptr) return;
    add("per_visitor", state.key->per_visitor);
    if (state.key->plan == nullptr) return;
    table_.add({"key", state.key->definition->name + ", which has these limits too"});
    add_plan(state.key->plan, decision.domain(), entry["key"]);
  }

  void add_waiting(const Decision& decision, Json& entry) {
    if (!policy_.compiled().has_waits) return;
    const detail::DecisionState& state = decision.internals().state;
    Queueing in_force = {pool::max_wait_of(state)};
    entry["max_wait_ms"] = millis_rounded_up(*in_force.max_wait);
    if (!decision.pool().empty()) {
      in_force.share = pool::queueing_of(state).share.value_or(1);
      in_force.max_concurrent = pool::queueing_of(state).max_concurrent;
      entry["pool"] = decision.pool();
      entry["share"] = *in_force.share;
      if (in_force.max_concurrent) entry["max_concurrent"] = *in_force.max_concurrent;
      table_.add({"  pool", std::string(decision.pool())});
    }
    for (const std::string& line : admin::queueing_lines(in_force)) table_.add({"  waiting", line});
  }

  std::string verdict(const detail::Schedule& schedule, bool chosen,
                      std::string_view domain) const {
    const Rule& rule = schedule.rule();
    if (!detail::holds_domain(rule, domain)) return "is for other domains";
    if (!schedule.holds_origin(caller_.origin)) return "is for other origins";
    if (!detail::holds_user_agent(rule, caller_.user_agent)) return "is for other user agents";
    const bool holds = detail::holds_address(rule, caller_.address);
    if (!chosen) return "does not hold the address";
    return holds ? "applies" : "applies, for 0.0.0.0/0 also takes whom no rule holds";
  }

  void add_plan(const detail::Plan* plan, std::string_view domain, Json& entry) {
    if (plan == nullptr) return;
    const detail::Schedule* chosen = plan->match(caller_, domain);
    std::size_t number = 0;
    for (const detail::Schedule& schedule : plan->schedules()) {
      const Rule& rule = schedule.rule();
      const std::string why = verdict(schedule, &schedule == chosen, domain);
      table_.add(
          {fmt::format("  rule {}", ++number), fmt::format("{} ({}) {}", admin::scope_text(rule),
                                                           admin::place_text(rule.origin), why)});
      if (&schedule != chosen) continue;
      entry["rule"] = number;
      entry["place"] = admin::place_text(rule.origin);
      add_range(schedule, entry);
      return;
    }
    entry["rule"] = nullptr;
    table_.add({"  no rule", policy_.compiled().unmatched.disallowed
                                 ? "so `unmatched` refuses"
                                 : "so `unmatched` allows, with no limit"});
  }

  void add_range(const detail::Schedule& schedule, Json& entry) {
    const detail::Grant& grant = schedule.at(policy_.calendar(), at_ / kSecond);
    std::string hours = admin::hours_text(grant.hours);
    if (grant.hours) hours += ", the first that holds the time";
    if (!grant.hours && !schedule.timed().empty()) hours += ", for no other holds the time";
    table_.add({"  range", hours});
    add_limits("  limit", grant, entry["time_range"]);
    table_.add({"  counters", grant.counters.name});
    entry["counters"] = grant.counters.name;
  }

  const Policy& policy_;
  const Caller& caller_;
  Micros at_;
  Json json_;
  Table table_;
};

/// What the library decides in each domain that the command asks about. Never empty.
std::vector<Decision> decide(const ExplainCommand& command, const http::Filter& filter,
                             const Caller& caller) {
  const detail::GateCore& gate = filter.gate().core();
  const Policy& policy = *gate.snapshot()->policy;
  const detail::KeyHolder holder = command.key.empty()
                                       ? detail::KeyHolder()
                                       : admin::find_key(policy, command.consumer, command.key);
  const auto ask = [&](detail::Inquiry inquiry) {
    if (holder.key != nullptr)
      std::tie(inquiry.key_holder, inquiry.key) = std::pair(holder.account, holder.key);
    return gate.decide(gate.snapshot(), inquiry);
  };
  if (!command.target.empty()) {
    const std::array<http::Field, 2> headers = {
        {{"origin", caller.origin}, {"user-agent", caller.user_agent}}};
    const http::Request request = {"GET",          command.target, headers,    {},
                                   caller.address, caller.name,    caller.tier};
    if (holder.key == nullptr) return {filter.admit(request).decision()};
    const http::FilterOptions options;
    http::RoutedRequest routed(request, policy, options);
    routed.scan();
    routed.read_client();
    return {ask(routed.inquiry())};
  }
  std::vector<Decision> decisions;
  for (const detail::ResolvedDomain& domain : policy.compiled().domains) {
    if (!command.domain.empty() && command.domain != domain.name) continue;
    decisions.push_back(ask({caller, &domain, nullptr, detail::Inquiry::Purpose::balance}));
  }
  if (decisions.empty()) throw Error(fmt::format("the policy has no domain '{}'", command.domain));
  return decisions;
}

}  // namespace

Exit run(const ExplainCommand& command) {
  const std::optional<Address> address = ip_option(command.ip);
  const Micros at = time_option(command.at, "--at").value_or(absl::ToUnixMicros(absl::Now()));
  analysis::Sandbox sandbox = open_sandbox(command.policy);
  sandbox.clock().set(at);
  admin::unlisted_plan(sandbox.policy(), command.tier);  // Fails if there is no such tier.

  const Caller caller = {command.consumer, address,           command.tier, {}, {},
                         command.origin,   command.user_agent};
  const std::vector<Decision> decisions = decide(command, sandbox.filter(), caller);
  Explainer explainer(sandbox.policy(), caller, at);
  explainer.add_caller(decisions.front(), command.consumer);
  for (const Decision& decision : decisions) explainer.add_domain(decision);
  explainer.print(command.json);
  return Exit::success;
}

}  // namespace tilegate::cli
