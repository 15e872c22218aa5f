#pragma once

// Checks the pools and the settings for waiting, and gives each domain and channel its own.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/policy/detail/check_rules.hpp"

namespace tilegate::detail {

inline constexpr std::string_view kNoPool = "none";
inline constexpr std::size_t kMaxPools = 32;
inline constexpr std::int64_t kMaxSlots = 4096;
inline constexpr std::int64_t kMaxQueue = 10'000;
inline constexpr Micros kMaxWait = kHour;
inline constexpr double kLeastShare = 0.001;
inline constexpr double kMostShare = 1'000'000;

class WaitingCompiler {
 public:
  /// The policy has its domains, plans and channels already.
  WaitingCompiler(CompiledPolicy& policy, Diagnostics& report)
      : policy_(policy), definition_(policy.definition), report_(report) {}

  void compile() {
    policy_.pools.reserve(definition_.pools.size());
    for (const Pool& pool : definition_.pools) add_pool(pool);
    compile_domains();
    for (ResolvedChannel& channel : policy_.channels) {
      if (channel.definition->pool) channel.pool = find_pool(*channel.definition->pool);
    }
    compile_callers();
  }

 private:
  void check_time(std::string_view key, Micros time, Micros least, Micros most,
                  const Origin& origin) {
    if (time >= least && time <= most) return;
    report_.error(origin, fmt::format("`{}` is {} s", key, static_cast<double>(time) / kSecond),
                  fmt::format("use a time {} 0 and up to {} s", least > 0 ? "above" : "from",
                              most / kSecond));
  }

  void note_max_wait(const std::optional<Micros>& max_wait, const Origin& origin) {
    check_time("max_wait", max_wait.value_or(0), 0, kMaxWait, origin);
    if (max_wait > 0) policy_.has_waits = true;
  }

  const ResolvedPool* pool_named(std::string_view name) const {
    for (const ResolvedPool& pool : policy_.pools) {
      if (pool.definition->name == name) return &pool;
    }
    return nullptr;
  }

  void add_pool(const Pool& pool) {
    const Origin& origin = pool.origin;
    check_name(pool.name, "a pool's name", origin, report_);
    if (pool.name == kNoPool) {
      report_.error(origin, "a pool is named `none`, which stands for no pool", "rename it");
    } else if (policy_.pools.size() >= kMaxPools) {
      report_.error(origin, "there are too many pools", fmt::format("use at most {}", kMaxPools));
      return;
    } else if (pool_named(pool.name) != nullptr) {
      report_duplicate("pools", pool.name, origin, report_);
    }
    check_range("slots", pool.slots, 1, kMaxSlots, origin, report_);
    const std::int64_t quarter = pool.slots > 1 ? std::max<std::int64_t>(pool.slots / 4, 1) : 0;
    const std::int64_t reserve = pool.reserve.value_or(quarter);
    if (pool.slots > 0) check_range("reserve", reserve, 0, pool.slots - 1, origin, report_);
    check_range("max_queue", pool.max_queue, 0, kMaxQueue, origin, report_);
    check_time("max_wait", pool.max_wait, 0, kMaxWait, origin);
    check_time("max_hold", pool.max_hold, 1, kDay, origin);
    check_time("long_job", pool.long_job, 1, kDay, origin);
    policy_.pools.push_back({&pool, Key::of(KeyKind::pool, pool.name), reserve});
    policy_.has_waits = true;
  }

  const ResolvedPool* find_pool(const Setting& name) {
    const ResolvedPool* const pool = pool_named(name.value);
    if (pool == nullptr && name.value != kNoPool) {
      report_.error(name.origin, fmt::format("unknown pool {}", quote(name.value)),
                    "add it to `pools`, correct the name, or write `none`");
    }
    return pool;
  }

  void apply(const DomainSettings& settings, ResolvedDomain& domain) {
    note_max_wait(settings.max_wait, settings.origin);
    if (settings.pool) domain.pool = find_pool(*settings.pool);
  }

  void compile_domains() {
    apply(definition_.defaults, policy_.no_domain);
    for (std::size_t i = 0; i < policy_.domains.size(); ++i) {
      ResolvedDomain& domain = policy_.domains[i];
      domain.pool = policy_.no_domain.pool;
      // The domain `default` may follow those that are defined.
      if (i < definition_.domains.size()) apply(definition_.domains[i].settings, domain);
    }
  }

  void check_queueing(const Queueing& queueing, const Origin& origin) {
    note_max_wait(queueing.max_wait, origin);
    check_range("max_concurrent", queueing.max_concurrent.value_or(1), 1, kMaxSlots, origin,
                report_);
    check_range("share", queueing.share.value_or(1), kLeastShare, kMostShare, origin, report_);
  }

  void compile_callers() {
    policy_.least_share = definition_.tiers.empty() ? 1 : kMostShare;
    for (const Tier& tier : definition_.tiers) {
      check_queueing(tier.queueing, tier.origin);
      policy_.least_share = std::min(policy_.least_share, tier.queueing.share.value_or(1));
    }
    Queueing& anonymous = policy_.anonymous_queueing = definition_.anonymous.queueing;
    check_queueing(anonymous, definition_.anonymous.origin);
    const Plan* const plan = policy_.anonymous_plan;
    if (plan == nullptr || plan->tier() == nullptr) return;
    const Queueing& of_tier = plan->tier()->queueing;
    if (!anonymous.max_wait) anonymous.max_wait = of_tier.max_wait;
    if (!anonymous.share) anonymous.share = of_tier.share;
    if (!anonymous.max_concurrent) anonymous.max_concurrent = of_tier.max_concurrent;
  }

  CompiledPolicy& policy_;
  const PolicyDefinition& definition_;
  Diagnostics& report_;
};

}  // namespace tilegate::detail
