#pragma once

// A digest of what a policy means. Order counts only where it decides something.

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tilegate/cost/standard_cost_model.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

/// Hashes values in order. Each is delimited, so no two sequences read alike.
class Digest {
 public:
  template <typename... Values>
  Digest& add(const Values&... values) {
    (add_one(values), ...);
    return *this;
  }

  /// Adds a list whose order means nothing. `describe(digest, item)` adds one item.
  template <typename List, typename Describe>
  Digest& add_set(const List& items, Describe describe) {
    Key sum;
    for (const auto& item : items) {
      Digest one;
      describe(one, item);
      sum = sum + one.key();
    }
    return add(sum.high, sum.low);
  }
  Digest& add_set(const std::vector<std::string>& names) {
    return add_set(names, [](Digest& one, const std::string& name) { one.add(name); });
  }
  Digest& add_set(const std::vector<Network>& networks) {
    return add_set(networks, [](Digest& one, const Network& each) { one.add(each.to_string()); });
  }

  Key key() const { return Key::of(KeyKind::counters, {text_.data(), text_.size()}); }

 private:
  template <typename Value>
  void add_one(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      add_one(static_cast<int>(value));
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      add_text(value);
    } else {
      add_text(fmt::format("{}", value));  // `fmt::to_string` takes seconds to compile.
    }
  }

  void add_text(std::string_view text) {
    const fmt::format_int size(text.size());
    text_.append(size.data(), size.data() + size.size());
    text_.push_back(':');
    text_.append(text.data(), text.data() + text.size());
  }

  fmt::memory_buffer text_;
};

inline void describe(Digest& digest, const Grant& grant) {
  const Allowance& allowance = grant.counters.allowance;
  const Bucket bucket = allowance.bucket.value_or(Bucket{});
  digest.add(grant.counters.name, grant.disallowed, bucket.rate.units(), bucket.rate.period(),
             bucket.burst, bucket.overdraft);
  digest.add_set(allowance.quotas, [](Digest& one, const Quota& quota) {
    one.add(quota.limit, quota.unit, quota.scope, quota.on_exceed);
  });
}

inline void describe_rules(Digest& digest, const Plan* plan) {
  if (plan == nullptr) return;
  digest.add(plan->schedules().size());
  for (const Schedule& schedule : plan->schedules()) {
    const Rule& rule = schedule.rule();
    // Alone, 0.0.0.0/0 is the long way to write every address.
    const bool everyone = plan->schedules().size() == 1 && holds_all_v4(rule);
    digest.add_set(everyone ? std::vector<Network>{} : rule.networks).add_set(rule.domains);
    if (selects_clients(rule))
      digest.add("clients").add_set(rule.origins).add_set(rule.user_agents);
    describe(digest, schedule.all_day());
    digest.add(schedule.timed().size());
    for (const Grant& grant : schedule.timed()) describe(digest, grant);
  }
}

/// A tier is described once, and elsewhere only named.
inline void describe(Digest& digest, const Plan* plan) {
  const bool is_tier = plan != nullptr && plan->tier() != nullptr;
  digest.add(is_tier ? plan->tier()->name : "");
  if (!is_tier) describe_rules(digest, plan);
}

inline void describe(Digest& digest, const ResolvedDomain& domain, const CompiledPolicy& policy) {
  digest.add(domain.name, domain.on_read_failure, domain.on_write_failure, domain.closed_above_cost,
             domain.enforce_percent, domain.bulk_url, domain.async_url, domain.headers.x_ratelimit,
             domain.headers.x_quota, domain.headers.ietf, domain.retry_after);
  digest.add_set(domain.cors);
  if (domain.pricings.empty()) return;
  digest.add(domain.pricings[0].basis, canonical_text(domain.pricings[0].settings));
  digest.add_set(policy.tiers, [&](Digest& one, const auto& tier) {
    if (tier.second == nullptr || tier.second->pricing() == 0) return;
    one.add(tier.first, canonical_text(domain.pricing(tier.second).settings));
  });
}

inline void describe(Digest& digest, const std::optional<Grant>& grant) {
  if (grant) describe(digest, *grant);
}

inline void describe(Digest& digest, const ResolvedKey& resolved) {
  const ApiKey& key = *resolved.definition;
  digest.add(key.name, resolved.expires, key.active);
  digest.add_set(key.origins).add_set(key.networks).add_set(key.domains);
  describe(digest, resolved.plan);
  describe(digest, resolved.per_visitor);
}

inline void describe(Digest& digest, const Account& account, const CompiledPolicy& policy) {
  const Consumer& consumer = *account.consumer;
  digest.add(consumer.name, consumer.username, account.id(), account.active);
  digest.add_set(consumer.api_keys, [](Digest& one, const ApiKeyDigest& key) {
    one.add(std::string(key.begin(), key.end()));
  });
  describe(digest, account.plan);
  if (consumer.keys.empty() && !account.has_terms) return;
  digest.add(policy.terms_of(account.id()).expires, consumer.billing_day);
  digest.add_set(consumer.keys, [&](Digest& one, const ApiKey& key) {
    one.add(std::string(key.digest.begin(), key.digest.end()));
    describe(one, *policy.find_holder(key.digest).key);
  });
  digest.add_set(consumer.top_ups, [](Digest& one, const TopUp& top_up) {
    one.add(top_up.units, top_up.date - absl::CivilDay(), top_up.domain);
  });
}

inline void describe(Digest& digest, const ResolvedChannel& resolved) {
  const Channel& channel = *resolved.definition;
  digest.add(channel.name, resolved.domain->name, channel.url_path, channel.protocol, channel.host,
             channel.kind.value_or(RequestKind::other), channel.grid, channel.free);
  digest.add_set(channel.methods);
  if (channel.server != ServerSoftware::any || channel.block_size) {
    digest.add(channel.server, channel.block_size.value_or(0), channel.file_size.value_or(0));
  }
  describe(digest, resolved.plan);
}

inline void describe(Digest& digest, const Queueing& queueing) {
  digest.add(queueing.max_wait.value_or(-1), queueing.share.value_or(1),
             queueing.max_concurrent.value_or(0));
}

inline void describe_waiting(Digest& digest, const CompiledPolicy& policy) {
  const auto name_of = [](const ResolvedPool* pool) {
    return pool != nullptr ? pool->definition->name : "";
  };
  digest.add_set(policy.pools, [](Digest& one, const ResolvedPool& resolved) {
    const Pool& pool = *resolved.definition;
    one.add(pool.name, pool.slots, resolved.reserve, pool.long_job, pool.max_wait, pool.max_queue,
            pool.max_hold);
  });
  digest.add_set(policy.domains, [&](Digest& one, const ResolvedDomain& domain) {
    one.add(domain.name, domain.max_wait, name_of(domain.pool));
  });
  for (const ResolvedChannel& channel : policy.channels) {
    digest.add(channel.pool.has_value(), name_of(channel.pool.value_or(nullptr)));
  }
  digest.add_set(policy.definition.tiers, [](Digest& one, const Tier& tier) {
    describe(one.add(tier.name), tier.queueing);
  });
  describe(digest, policy.anonymous_queueing);
}

/// 16 hexadecimal digits. Release 0.1.0 did not tell `kind: other` from no `kind`, and its audit
/// trails name policies by that version.
inline std::string version_of(const CompiledPolicy& policy, bool as_first_release = false) {
  const PolicyDefinition& definition = policy.definition;
  Digest digest;
  digest.add(definition.timezone.value, policy.unmatched.disallowed, definition.identity.header,
             definition.identity.parameter, definition.domain_header, definition.prices_path,
             definition.anonymous.ipv4_prefix, definition.anonymous.ipv6_prefix);
  digest.add_set(definition.trusted_proxies);
  describe(digest, policy.anonymous_plan);
  describe(digest, policy.default_plan);
  describe(digest, policy.no_domain, policy);
  digest.add_set(policy.tiers, [](Digest& one, const auto& tier) {
    describe_rules(one.add(tier.first), tier.second);
  });
  digest.add_set(policy.accounts,
                 [&](Digest& one, const Account& each) { describe(one, each, policy); });
  digest.add_set(policy.domains,
                 [&](Digest& one, const ResolvedDomain& each) { describe(one, each, policy); });
  digest.add_set(definition.grids, [](Digest& one, const Grid& grid) {
    one.add(grid.name);
    for (const double resolution : grid.resolutions) one.add(resolution);
  });
  for (const ResolvedChannel& channel : policy.channels) describe(digest, channel);
  // Audit trails name policies by their version, so what a policy does not use adds nothing.
  for (const std::string& name : definition.identity.more_headers) digest.add("header", name);
  for (const std::string& name : definition.identity.more_parameters) digest.add("parameter", name);
  for (const std::string_view segment : policy.key_prefix) digest.add("prefix", segment);
  for (const ResolvedChannel& channel : policy.channels) {
    if (as_first_release || channel.definition->kind != RequestKind::other) continue;
    digest.add("other", channel.definition->name);
  }
  describe(digest, policy.per_network);
  describe(digest, policy.together);
  if (policy.has_waits) describe_waiting(digest, policy);
  return fmt::format("{:016x}", digest.key().low);
}

}  // namespace tilegate::detail
