#include "admin/describe.hpp"

#include <array>

#include <fmt/format.h>

#include <vector>
#include "admin/text.hpp"
#include "policy/write.hpp"

namespace tilegate::admin {
namespace {

using policy_file::rate_text;
using policy_file::time_of_day_text;

std::vector<std::string> network_texts(const Rule& rule) {
  std::vector<std::string> texts;
  texts.reserve(rule.networks.size());
  for (const Network& network : rule.networks) texts.push_back(network.to_string());
  return texts;
}

}  // namespace

std::string place_text(const Origin& origin) {
  return origin.file ? fmt::format("{}:{}", *origin.file, origin.line) : "";
}

std::string scope_text(const Rule& rule) {
  std::string text = rule.networks.empty() ? "any address" : some_of(network_texts(rule));
  if (!rule.domains.empty()) text += " in " + some_of(rule.domains);
  if (!rule.origins.empty()) text += " from " + some_of(rule.origins);
  if (!rule.user_agents.empty()) text += " with " + some_of(rule.user_agents);
  return text;
}

std::string scope_text(const ApiKey& key) {
  return scope_text(Rule{{}, key.networks, key.domains, {}, {}, key.origins});
}

std::string hours_text(const std::optional<Hours>& hours) {
  return hours ? time_of_day_text(hours->from) + '-' + time_of_day_text(hours->to) : "all day";
}

std::string quota_text(const Quota& quota) {
  return fmt::format("{} per {}{}{}", quota.limit, to_string(quota.unit),
                     quota.scope == QuotaScope::account ? " across domains" : "",
                     quota.on_exceed == OnExceed::allow ? ", then overage" : "");
}

std::vector<std::string> limit_lines(const Allowance& allowance, bool disallowed) {
  if (disallowed) return {"disallowed"};
  if (allowance.unlimited()) return {"unlimited"};
  std::vector<std::string> parts;
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    parts.push_back(fmt::format("{}, burst {}", rate_text(bucket->rate), bucket->burst));
    if (bucket->overdraft > 0) parts.back() += fmt::format(", overdraft {}", bucket->overdraft);
  }
  for (const Quota& quota : allowance.quotas) parts.push_back(quota_text(quota));
  return parts;
}

std::vector<std::string> queueing_lines(const Queueing& queueing) {
  std::vector<std::string> lines;
  if (const std::optional<Micros> longest = queueing.max_wait) {
    lines.push_back(*longest == 0 ? "never waits for its bucket"
                                  : fmt::format("waits up to {} for its bucket",
                                                policy_file::duration_text(*longest)));
  }
  if (queueing.share) lines.push_back(fmt::format("has a share of {} in a pool", *queueing.share));
  if (const auto most = queueing.max_concurrent) {
    lines.push_back("holds at most " + counted(static_cast<std::uint64_t>(*most), "slot"));
  }
  return lines;
}

std::string_view source_name(detail::PlanSource source) {
  constexpr std::array<std::string_view, 6> kNames = {"none",  "rate_limiting", "quota_tier",
                                                      "group", "host",          "default_tier"};
  return kNames[static_cast<std::size_t>(source)];
}

std::string source_text(const Decision& decision) {
  using detail::PlanSource;
  const Decision::Internals inner = decision.internals();
  const std::string_view tier = decision.tier();
  const bool is_anonymous = decision.consumer().empty();
  switch (inner.source) {
    case PlanSource::own_rules:
      if (is_anonymous) return "none: the `rate_limiting` under `anonymous` applies";
      return "none: its own `rate_limiting` comes before any tier";
    case PlanSource::own_tier:
      if (is_anonymous) return fmt::format("{}: the `quota_tier` under `anonymous`", tier);
      return fmt::format("{}: its own `quota_tier`", tier);
    case PlanSource::group:
      return fmt::format("{}: from {}, the first by name of its groups that gives one", tier,
                         inner.account->group->name);
    case PlanSource::host_tier:
      return fmt::format("{}: passed by the host, for the policy does not list the name", tier);
    case PlanSource::default_tier:
      return fmt::format("{}: the `default_tier`, for nothing else gives it rules", tier);
    case PlanSource::none:
      break;
  }
  return "none: nothing gives it rules, so it is unlimited";
}

std::string balance_name(const Balance& balance) {
  constexpr std::array<std::string_view, kScopeNames.size()> kOwners = {
      "the caller's",  "the channel's", "the key's",
      "the visitor's", "the network's", "all anonymous callers'"};
  const std::string_view owner = kOwners[static_cast<std::size_t>(balance.scope)];
  if (balance.kind == LimitKind::bucket) return fmt::format("{} bucket", owner);
  return fmt::format("{} quota of {} a {}{}", owner, balance.limit, to_string(balance.quota->unit),
                     balance.quota->scope == QuotaScope::account ? " across domains" : "");
}

}  // namespace tilegate::admin
