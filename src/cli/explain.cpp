#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <array>

#include "admin/describe.hpp"
#include "admin/lookup.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"
#include "policy/write.hpp"
#include "pool/queueing.hpp"

namespace tilegate::cli {
namespace {

using detail::PlanSource;

std::string_view source_name(PlanSource source) {
  constexpr std::array<std::string_view, 6> kNames = {"none",  "rate_limiting", "quota_tier",
                                                      "group", "host",          "default_tier"};
  return kNames[static_cast<std::size_t>(source)];
}

/// Notes each finding twice: as a field for programs, and as a row for people.
class Explainer {
 public:
  Explainer(const Policy& policy, const std::optional<Address>& address, Micros at)
      : policy_(policy), address_(address), at_(at) {}

  void add_caller(const Decision& decision, const std::string& asked_name) {
    const std::string name(decision.consumer().empty() ? asked_name : decision.consumer());
    const std::string time = absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", absl::FromUnixMicros(at_),
                                              policy_.calendar().zone());
    json_ = {{"consumer", text_or_null(name)},
             {"ip", address_ ? Json(address_->to_string()) : Json()},
             {"at", time},
             {"tier", decision.tier().empty() ? Json() : Json(decision.tier())},
             {"source", source_name(decision.internals().source)},
             {"domains", Json::array()}};
    table_.add({"consumer", name.empty() ? "(anonymous)" : name});
    table_.add({"address", address_ ? address_->to_string() : "none; give one with --ip"});
    table_.add({"time", time});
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
    if (reached_rules) add_plan(decision.internals().plan, decision.domain(), entry);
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

  void add_waiting(const Decision& decision, Json& entry) {
    if (!policy_.compiled().has_waits) return;
    const detail::DecisionState& state = decision.internals().state;
    Queueing in_force = {pool::max_wait_of(state)};
    entry["max_wait"] = static_cast<double>(*in_force.max_wait) / kSecond;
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

  std::string verdict(const Rule& rule, bool chosen, std::string_view domain) const {
    if (!detail::holds_domain(rule, domain)) return "is for other domains";
    const bool holds = detail::holds_address(rule, address_);
    if (!chosen) return "does not hold the address";
    return holds ? "applies" : "applies, for 0.0.0.0/0 also takes whom no rule holds";
  }

  void add_plan(const detail::Plan* plan, std::string_view domain, Json& entry) {
    if (plan == nullptr) return;
    const detail::Schedule* chosen = plan->match(address_, domain);
    std::size_t number = 0;
    for (const detail::Schedule& schedule : plan->schedules()) {
      const Rule& rule = schedule.rule();
      const std::string why = verdict(rule, &schedule == chosen, domain);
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
    for (const std::string& limit :
         admin::limit_lines(grant.counters.allowance, grant.disallowed)) {
      table_.add({"  limit", limit});
    }
    table_.add({"  counters", grant.counters.name});
    entry["time_range"] =
        policy_file::range_json(grant.counters.allowance, grant.hours, grant.disallowed);
    entry["counters"] = grant.counters.name;
  }

  const Policy& policy_;
  std::optional<Address> address_;
  Micros at_;
  Json json_;
  Table table_;
};

/// What the library decides in each domain that the command asks about. Never empty.
std::vector<Decision> decide(const ExplainCommand& command, const http::Filter& filter,
                             const std::optional<Address>& address) {
  if (!command.target.empty()) {
    return {filter.admit({"GET", command.target, {}, {}, address, command.consumer, command.tier})
                .decision()};
  }
  const Gate& gate = filter.gate();
  std::vector<Decision> decisions;
  for (const detail::ResolvedDomain& domain : gate.policy()->compiled().domains) {
    if (!command.domain.empty() && command.domain != domain.name) continue;
    decisions.push_back(gate.balance({command.consumer, address, command.tier}, domain.name));
  }
  if (decisions.empty())
    throw Failure(fmt::format("the policy has no domain '{}'", command.domain));
  return decisions;
}

}  // namespace

Exit run(const ExplainCommand& command) {
  const std::optional<Address> address = ip_option(command.ip);
  const Micros at = time_option(command.at, "--at").value_or(absl::ToUnixMicros(absl::Now()));
  analysis::Sandbox sandbox = open_sandbox(command.policy);
  sandbox.clock().set(at);
  admin::unlisted_plan(sandbox.policy(), command.tier);  // Fails if there is no such tier.

  const std::vector<Decision> decisions = decide(command, sandbox.filter(), address);
  Explainer explainer(sandbox.policy(), address, at);
  explainer.add_caller(decisions.front(), command.consumer);
  for (const Decision& decision : decisions) explainer.add_domain(decision);
  explainer.print(command.json);
  return Exit::success;
}

}  // namespace tilegate::cli
