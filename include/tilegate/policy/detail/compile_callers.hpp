#pragma once

// Gives each consumer and channel its plan, by the precedence of rules, tiers and groups.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/cost/detail/grid_names.hpp"
#include "tilegate/policy/detail/check_rules.hpp"
#include "tilegate/policy/detail/compile_terms.hpp"
#include "tilegate/policy/detail/count_claims.hpp"

namespace tilegate::detail {

class CallerCompiler {
 public:
  /// The policy has its domains already.
  CallerCompiler(CompiledPolicy& policy, Diagnostics& report)
      : policy_(policy), definition_(policy.definition), report_(report) {}

  void compile() {
    compile_tiers();
    policy_.default_plan = tier(definition_.default_tier.value, definition_.default_tier.origin);
    compile_anonymous();
    reserve_for_consumers();
    for (const Consumer& consumer : definition_.consumers) add_account(consumer);
    apply_groups();
    for (Account& account : policy_.accounts) {
      apply_default_tier(account);
      add_terms(account, policy_, report_);
    }
    list_names();

    for (const Domain& domain : definition_.domains) add_channels(domain.channels, domain.name);
    add_channels(definition_.channels, kDefaultDomain);
    policy_.unmatched.disallowed = refuses_unmatched(definition_);
    count_claims(policy_);
  }

 private:
  const Plan* plan_of(const std::vector<Rule>& rules, const Tier* owner, std::size_t pricing,
                      std::string_view prefix = {}) {
    if (rules.empty()) return nullptr;
    check_rules(rules, policy_, report_);
    if (std::any_of(rules.begin(), rules.end(), selects_clients)) policy_.selects_clients = true;
    return &policy_.plans.emplace_back(rules, owner, pricing, prefix);
  }

  void compile_tiers() {
    std::size_t priced = 0;
    for (const Tier& defined : definition_.tiers) {
      check_name(defined.name, "a tier's name", defined.origin, report_);
      const Plan* plan = plan_of(defined.rules, &defined, defined.cost ? ++priced : 0);
      if (!policy_.tiers.emplace(defined.name, plan).second) {
        report_duplicate("tiers", defined.name, defined.origin, report_);
      }
    }
  }

  const Plan* tier(const std::string& name, const Origin& origin) {
    if (name.empty()) return nullptr;
    if (!policy_.tiers.contains(name)) {
      report_.error(origin, fmt::format("unknown tier {}", quote(name)),
                    "add it to `quota_tier`, or correct the name");
    }
    return policy_.find_tier(name);
  }

  /// The names of its counters begin with `prefix`.
  const Plan* plan_of(const Entitlement& entitlement, const std::string& prefix = {}) {
    const Plan* named = tier(entitlement.tier, entitlement.origin);
    if (entitlement.rules.empty()) {
      if (named == nullptr || prefix.empty()) return named;
      const Plan*& copy = prefixed_tiers_[{prefix, named->tier()->name}];
      if (copy == nullptr) {
        copy = &policy_.plans.emplace_back(named->tier()->rules, named->tier(), 0, prefix);
      }
      return copy;
    }
    if (!entitlement.tier.empty()) {
      report_.error(entitlement.origin, "`quota_tier` stands beside own `rate_limiting`",
                    "keep one of them");
    }
    return plan_of(entitlement.rules, nullptr, 0, prefix);
  }

  std::optional<Grant> stacked_grant(const std::optional<Allowance>& allowance, std::string name,
                                     const Origin& origin) {
    if (!allowance || allowance->unlimited()) return std::nullopt;
    check_allowance(*allowance, origin, report_);
    return grant_named(std::move(name), *allowance);
  }

  void compile_anonymous() {
    const Anonymous& anonymous = definition_.anonymous;
    policy_.anonymous_plan = plan_of(anonymous.entitlement);
    policy_.per_network = stacked_grant(anonymous.per_network, "per_network", anonymous.origin);
    policy_.together = stacked_grant(anonymous.together, "together", anonymous.origin);
    const bool has_own =
        !anonymous.entitlement.tier.empty() || !anonymous.entitlement.rules.empty();
    if (!has_own && (policy_.per_network || policy_.together)) {
      static const std::vector<Rule> kUnlimited = always({});
      policy_.anonymous_plan = plan_of(kUnlimited, nullptr, 0);
    }
    check_range("ipv4_prefix", anonymous.ipv4_prefix, 0, 32, anonymous.origin, report_);
    check_range("ipv6_prefix", anonymous.ipv6_prefix, 0, 128, anonymous.origin, report_);
  }

  void reserve_for_consumers() {
    const std::size_t consumers = definition_.consumers.size();
    std::size_t keys = 0;
    for (const Consumer& each : definition_.consumers)
      keys += each.api_keys.size() + each.keys.size();
    policy_.accounts.reserve(consumers);  // They never move.
    policy_.accounts_by_name.reserve(consumers);
    policy_.accounts_by_api_key.reserve(keys);
    by_name_.reserve(consumers);
    ids_.reserve(consumers);
    names_by_hash_.reserve(consumers);
  }

  void add_account(const Consumer& consumer) {
    check_name(consumer.name, "a consumer's name", consumer.origin, report_);
    if (!consumer.id.empty()) check_name(consumer.id, "a consumer's id", consumer.origin, report_);
    Account& account = policy_.accounts.emplace_back(consumer);
    account.plan = plan_of(consumer.entitlement);
    if (account.plan != nullptr) {
      account.source = account.plan->tier() ? PlanSource::own_tier : PlanSource::own_rules;
    }

    if (!by_name_.emplace(consumer.name, &account).second) {
      report_duplicate("consumers", consumer.name, consumer.origin, report_);
    } else if (!ids_.insert(account.id()).second) {
      report_.error(consumer.origin,
                    fmt::format("two consumers would share the counters {}", quote(account.id())),
                    "give each an `id` that is no other's id or name");
    }
    for (const ApiKeyDigest& digest : consumer.api_keys) {
      add_digest(digest, {last_index(policy_.accounts)}, consumer.origin);
    }
    absl::flat_hash_set<std::string_view> key_names;
    for (const ApiKey& key : consumer.keys) {
      if (!key_names.insert(key.name).second)
        report_duplicate("keys of one consumer", key.name, key.origin, report_);
      add_key(key, account);
      add_digest(key.digest, {last_index(policy_.accounts), last_index(policy_.keys)}, key.origin);
    }
  }

  template <typename List>
  static std::uint32_t last_index(const List& list) {
    return static_cast<std::uint32_t>(list.size() - 1);
  }

  void add_digest(const ApiKeyDigest& digest, KeyHolderIndex holder, const Origin& origin) {
    const auto [known, added] = policy_.accounts_by_api_key.emplace(fingerprint_of(digest), holder);
    if (added) return;
    report_.error(origin,
                  fmt::format("an API key of {} is already given to {}",
                              quote(definition_.consumers[holder.account].name),
                              quote(definition_.consumers[known->second.account].name)),
                  "give each key once; `tilegate key` makes a new one");
  }

  void add_key(const ApiKey& key, const Account& account) {
    check_name(key.name, "a key's name", key.origin, report_);
    for (const std::string& entry : key.origins) check_origin_pattern(entry, key.origin, report_);
    for (const std::string& name : key.domains) check_domain(name, key.origin, policy_, report_);
    // Visitors for whom there is no room all have one owner, so the name must tell sites apart.
    const std::string visitor =
        fmt::format("visitor:{}:{}/{}", account.id().size(), account.id(), key.name);
    policy_.keys.push_back(ResolvedKey{&key, OriginPatterns(key.origins),
                                       expiry_of(key.expires, policy_.calendar),
                                       plan_of(key.entitlement, fmt::format("key:{}/", key.name)),
                                       stacked_grant(key.per_visitor, visitor, key.origin)});
  }

  void apply_groups() {
    std::vector<const Group*> groups;
    groups.reserve(definition_.groups.size());
    for (const Group& group : definition_.groups) groups.push_back(&group);
    std::sort(groups.begin(), groups.end(), [](const Group* a, const Group* b) {
      return a->name != b->name ? a->name < b->name : a < b;
    });
    const Group* previous = nullptr;
    for (const Group* group : groups) {
      check_name(group->name, "a group's name", group->origin, report_);
      if (previous && previous->name == group->name) {
        report_duplicate("groups", group->name, group->origin, report_);
      }
      previous = group;
      const Plan* plan = tier(group->tier, group->origin);
      for (const std::string& member : group->members) add_member(*group, plan, member);
    }
  }

  void add_member(const Group& group, const Plan* plan, const std::string& name) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) {
      report_.error(
          group.origin,
          fmt::format("unknown member {} in the group {}", quote(name), quote(group.name)),
          "add it to `security`, or correct the name");
      return;
    }
    Account& account = *found->second;
    if (plan == nullptr) return;
    if (account.plan == nullptr) {
      account.plan = plan;
      account.source = PlanSource::group;
      account.group = &group;
    } else if (account.group != nullptr && account.group != &group) {
      report_.warning(group.origin,
                      fmt::format("{} is in the groups {} and {}, and gets the tier of the "
                                  "first",
                                  quote(name), quote(account.group->name), quote(group.name)),
                      "take it out of one, or give it a `quota_tier` of its own");
    }
  }

  void apply_default_tier(Account& account) {
    if (account.plan != nullptr) return;
    account.plan = policy_.default_plan;
    if (account.plan != nullptr) {
      account.source = PlanSource::default_tier;
    } else if (account.active && !report_.has_errors()) {
      report_.warning(account.consumer->origin,
                      fmt::format("{} has no limits", quote(account.consumer->name)),
                      "give it a `quota_tier` or `rate_limiting`, or set `default_tier`");
    }
  }

  /// Returns where the name leads, and whether it is new.
  std::pair<const Account**, bool> list(std::string_view name, const Account* account,
                                        const Consumer& consumer) {
    const std::uint64_t hash = Key::of(KeyKind::consumer, name).low;
    const std::string_view first = names_by_hash_.try_emplace(hash, name).first->second;
    if (first != name) {
      report_.error(consumer.origin,
                    fmt::format("{} has the same hash as {}, so the two would share their counters",
                                quote(name), quote(first)),
                    "rename one of them");
    }
    const auto [listed, added] = policy_.accounts_by_name.try_emplace(hash, account);
    return {&listed->second, added};
  }

  /// A name beats a username, and both beat an id.
  void list_names() {
    for (const Account& account : policy_.accounts) {
      list(account.consumer->name, &account, *account.consumer);
    }
    for (const Account& account : policy_.accounts) {
      const Consumer& consumer = *account.consumer;
      if (consumer.username.empty() || consumer.username == consumer.name) continue;
      const auto [holder, added] = list(consumer.username, &account, consumer);
      if (added) continue;
      if (!by_name_.contains(consumer.username)) *holder = nullptr;
      report_.warning(consumer.origin,
                      fmt::format("the username {} is another consumer's too, so it does not "
                                  "identify {}",
                                  quote(consumer.username), quote(consumer.name)),
                      "change one, or have the host pass the consumer's `name`");
    }
    for (const Consumer& consumer : definition_.consumers) {
      if (!consumer.id.empty()) list(consumer.id, nullptr, consumer);
    }
  }

  void check_grid(const Channel& channel) {
    const std::string& name = channel.grid;
    if (name.empty() || names_geodetic_quad(name) || names_web_mercator_quad(name)) return;
    for (const Grid& grid : definition_.grids) {
      if (equals_ignoring_case(grid.name, name)) return;
    }
    report_.error(channel.origin, fmt::format("unknown grid {}", quote(name)),
                  "use `webmercator`, `geodetic`, or one that `grids` declares");
  }

  void check_reading(const Channel& channel) {
    const bool has_protocol = channel.protocol != Protocol::path_template;
    if (channel.server != ServerSoftware::any && !has_protocol) {
      report_.error(channel.origin, "`server` stands on a channel that has no `protocol`",
                    "add `protocol: ows` or `protocol: ogcapi`");
    }
    if (channel.block_size && has_protocol) {
      report_.error(channel.origin, "`block_size` stands on a channel that has a `protocol`",
                    "give the files a channel of their own");
    }
    if (channel.file_size && !channel.block_size) {
      report_.error(channel.origin, "`file_size` stands without `block_size`",
                    "add one, such as `block_size: 65_536`");
    }
    if (channel.block_size.value_or(1) < 1 || channel.file_size.value_or(1) < 1) {
      report_.error(channel.origin, "`block_size` or `file_size` is below 1",
                    "give a number of bytes");
    }
  }

  void add_channels(const std::vector<Channel>& channels, std::string_view domain) {
    for (const Channel& channel : channels) {
      check_name(channel.name, "a channel's name", channel.origin, report_);
      if (!channel_names_.insert(channel.name).second) {
        report_duplicate("channels", channel.name, channel.origin, report_);
      }
      check_grid(channel);
      check_reading(channel);
      if (const auto problem = policy_.routes.add(channel, policy_.channels.size())) {
        report_.error(channel.origin, *problem, "correct the channel's `url_path`");
      }
      policy_.channels.push_back({&channel, policy_.find_domain(domain),
                                  plan_of(channel.entitlement),
                                  Key::of(KeyKind::channel, channel.name)});
    }
  }

  CompiledPolicy& policy_;
  const PolicyDefinition& definition_;
  Diagnostics& report_;
  absl::flat_hash_map<std::string_view, Account*> by_name_;
  absl::flat_hash_set<std::string_view> ids_;
  absl::flat_hash_map<std::uint64_t, std::string_view, CompiledPolicy::KeyHash> names_by_hash_;
  absl::flat_hash_set<std::string_view> channel_names_;
  std::map<std::pair<std::string, std::string_view>, const Plan*> prefixed_tiers_;
};

}  // namespace tilegate::detail
