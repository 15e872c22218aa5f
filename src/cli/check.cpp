#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "admin/describe.hpp"
#include "admin/lookup.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/table.hpp"
#include "policy/write.hpp"

namespace tilegate::cli {
namespace {

/// The names of a tier's users, by their kind. A key is named as `consumer/key`.
using References = std::map<std::string_view, std::vector<std::string>>;

std::map<std::string_view, References> find_references(const Policy& policy) {
  std::map<std::string_view, References> tiers;
  admin::for_each_tier_user(policy, [&](std::string_view tier, const admin::TierUser& user) {
    if (user.name.empty()) {
      tiers[tier]["setting"].emplace_back(user.kind);
    } else if (user.key.empty()) {
      tiers[tier][user.kind].emplace_back(user.name);
    } else {
      tiers[tier]["key"].push_back(fmt::format("{}/{}", user.name, user.key));
    }
  });
  return tiers;
}

std::string references_text(References& references) {
  std::vector<std::string> parts = references["setting"];
  for (const char* kind : {"consumer", "key", "group", "channel"}) {
    const std::vector<std::string>& names = references[kind];
    if (names.empty()) continue;
    parts.push_back(
        fmt::format("{}{} {}", kind, names.size() > 1 ? "s" : "", admin::some_of(names)));
  }
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, "; "));
}

void add_rows(const Tier& tier, const std::string& used_by, Table& table) {
  bool first = true;
  const auto add = [&](const std::string& scope, const std::string& hours,
                       const std::string& limits) {
    table.add({first ? tier.name : "", scope, hours, limits, first ? used_by : ""});
    first = false;
  };
  if (tier.rules.empty()) add("", "", "no rules");
  for (const Rule& rule : tier.rules) {
    const detail::Schedule schedule(rule);
    const auto add_grant = [&](const detail::Grant& grant) {
      std::string scope = admin::scope_text(rule);
      std::string hours = admin::hours_text(grant.hours);
      for (const std::string& limit :
           admin::limit_lines(grant.counters.allowance, grant.disallowed)) {
        add(std::exchange(scope, ""), std::exchange(hours, ""), limit);
      }
    };
    std::for_each(schedule.timed().begin(), schedule.timed().end(), add_grant);
    add_grant(schedule.all_day());
  }
  for (const std::string& line : admin::queueing_lines(tier.queueing)) add("", "", line);
}

std::vector<std::string> channels_in(const Policy& policy, const detail::ResolvedPool& pool) {
  std::vector<std::string> names;
  for (const detail::ResolvedChannel& channel : policy.compiled().channels) {
    if (channel.effective_pool() == &pool) names.push_back(channel.definition->name);
  }
  return names;
}

void print_pools(const Policy& policy) {
  if (policy.compiled().pools.empty()) return;
  Table table;
  table.add({"POOL", "SLOTS", "RESERVE", "MAX_WAIT", "MAX_QUEUE", "CHANNELS"});
  for (const detail::ResolvedPool& pool : policy.compiled().pools) {
    const Pool& defined = *pool.definition;
    table.add({defined.name, std::to_string(defined.slots), std::to_string(pool.reserve),
               policy_file::duration_text(defined.max_wait), std::to_string(defined.max_queue),
               admin::some_of(channels_in(policy, pool))});
  }
  table.print();
  print("");
}

Json pools_json(const Policy& policy) {
  Json pools = Json::array();
  for (const detail::ResolvedPool& pool : policy.compiled().pools) {
    pools.push_back({{"name", pool.definition->name},
                     {"slots", pool.definition->slots},
                     {"reserve", pool.reserve},
                     {"channels", channels_in(policy, pool)}});
  }
  return pools;
}

void print_tiers(const Policy& policy) {
  if (policy.definition().tiers.empty()) return;
  auto references = find_references(policy);
  Table table;
  table.add({"TIER", "FOR", "HOURS", "LIMITS", "USED BY"});
  for (const Tier& tier : policy.definition().tiers)
    add_rows(tier, references_text(references[tier.name]), table);
  table.print();
  print("");
}

Json tiers_json(const Policy& policy) {
  auto references = find_references(policy);
  Json tiers = Json::array();
  for (const Tier& tier : policy.definition().tiers) {
    Json rules = Json::array();
    for (const Rule& rule : tier.rules) rules.push_back(policy_file::rule_json(rule));
    Json users;
    for (const char* kind : {"consumer", "key", "group", "channel", "setting"}) {
      users[fmt::format("{}s", kind)] = references[tier.name][kind];
    }
    tiers.push_back({{"name", tier.name},
                     {"description", tier.description},
                     {"rules", rules},
                     {"references", users}});
  }
  return tiers;
}

Json diagnostics_json(const Diagnostics& diagnostics, Severity severity) {
  Json list = Json::array();
  for (const Diagnostic& found : diagnostics.all()) {
    if (found.severity != severity) continue;
    Json& entry = list.emplace_back();
    if (const Origin& origin = found.origin; origin.file) {
      entry = {{"file", *origin.file}, {"line", origin.line}, {"column", origin.column}};
    }
    entry["cause"] = found.cause;
    entry["remedy"] = found.remedy;
  }
  return list;
}

void print_report(const CheckCommand& command, const Policy* policy,
                  const Diagnostics& diagnostics) {
  std::uint64_t errors = 0;
  for (const Diagnostic& found : diagnostics.all()) {
    tell(printable(found.to_string()));
    if (found.severity == Severity::error) ++errors;
  }
  const std::uint64_t warnings = diagnostics.all().size() - errors;
  if (policy == nullptr) {
    tell(fmt::format("Not valid: {}, {}.", counted(errors, "error"), counted(warnings, "warning")));
    return;
  }
  const PolicyDefinition& definition = policy->definition();
  print_tiers(*policy);
  print_pools(*policy);
  print(fmt::format("Valid: {}, {}, {}, {}. Version {}.", counted(definition.tiers.size(), "tier"),
                    counted(definition.consumers.size(), "consumer"),
                    counted(policy->compiled().channels.size(), "channel"),
                    counted(warnings, "warning"), policy->version()));
  if (command.strict && warnings > 0) tell("tilegate: --strict allows no warning");
}

}  // namespace

Exit run(const CheckCommand& command) {
  Diagnostics diagnostics;
  const std::shared_ptr<const Policy> policy = try_policy(command.policy, diagnostics);
  const bool passed = policy && (!command.strict || diagnostics.all().empty());
  if (command.json) {
    print_json({{"ok", passed},
                {"version", policy ? Json(policy->version()) : Json()},
                {"errors", diagnostics_json(diagnostics, Severity::error)},
                {"warnings", diagnostics_json(diagnostics, Severity::warning)},
                {"tiers", policy ? tiers_json(*policy) : Json::array()},
                {"pools", policy ? pools_json(*policy) : Json::array()}});
  } else {
    print_report(command, policy.get(), diagnostics);
  }
  return passed ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
