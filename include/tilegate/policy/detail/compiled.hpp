#pragma once

// A policy with every name looked up, precedence applied and every default filled in.

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/standard_cost_model.hpp"
#include "tilegate/detail/cached_text.hpp"
#include "tilegate/detail/short_text.hpp"
#include "tilegate/inline_text.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/policy/definition.hpp"
#include "tilegate/policy/detail/account_terms.hpp"
#include "tilegate/policy/detail/plan.hpp"
#include "tilegate/policy/detail/routes.hpp"

namespace tilegate::detail {

inline constexpr std::string_view kDefaultDomain = "default";
inline constexpr std::string_view kKeySegment = "{key}";

inline bool refuses_unmatched(const PolicyDefinition& definition) {
  return definition.unmatched ? definition.unmatched == Unmatched::refuse
                              : !definition.domains.empty();
}

/// Which step of the precedence gave a caller its rules.
enum class PlanSource : std::uint8_t { none, own_rules, own_tier, group, host_tier, default_tier };

/// A consumer that the policy lists. A decision usually needs no more of it than this cache line.
class alignas(64) Account {
 public:
  explicit Account(const Consumer& listed)
      : consumer(&listed),
        active(listed.active),
        has_terms(false),
        id_is_name_(id_of(listed) == listed.name) {
    if (id_of(listed).size() <= kShortId) short_id_ = id_of(listed);
  }

  /// What its counters go by.
  std::string_view id() const {
    return short_id_.view().empty() ? id_of(*consumer) : short_id_.view();
  }
  Key key() const { return Key::of(KeyKind::consumer, id()); }

  /// Whether this is its name and its id at once, as it is for most.
  bool has_name_and_id(std::string_view name) const {
    return id_is_name_ && same_short(id(), name);
  }

  const Consumer* consumer;
  const Plan* plan = nullptr;    ///< Null is unlimited.
  const Group* group = nullptr;  ///< The one that gave the plan.
  PlanSource source = PlanSource::none;
  bool active : 1;
  bool has_terms : 1;  ///< Whether the policy has `AccountTerms` for it.

 private:
  static constexpr std::size_t kShortId = 37;

  static std::string_view id_of(const Consumer& listed) {
    return listed.id.empty() ? listed.name : listed.id;
  }

  bool id_is_name_ : 1;
  InlineText<kShortId> short_id_;  // Empty for a longer one.
};

static_assert(sizeof(Account) == 64);

/// What an API key leads to.
struct KeyHolder {
  const Account* account = nullptr;  ///< Null if the key is not known.
  const ResolvedKey* key = nullptr;  ///< Null for one of `api_key_sha256`.
};

/// What an API key is looked up by: 128 bits of hash of its digest. That is still far beyond
/// guessing, and the table of keys takes half the memory.
inline Key fingerprint_of(const ApiKeyDigest& digest) {
  return Key::of(KeyKind::consumer, {reinterpret_cast<const char*>(digest.data()), digest.size()});
}

/// A `KeyHolder` as indices into a policy's `accounts` and `keys`.
struct KeyHolderIndex {
  static constexpr std::uint32_t kNoKey = UINT32_MAX;

  std::uint32_t account = 0;
  std::uint32_t key = kNoKey;
};

enum class PricingBasis : std::uint8_t {
  formulas,     ///< `settings`, by the standard model.
  per_request,  ///< Everything costs 1.
  custom,       ///< The host's own model.
};

/// How one domain prices the callers of some tiers.
struct Pricing {
  /// `model`, if the policy's formulas give the price; otherwise null.
  const StandardCostModel* formulas() const {
    return basis == PricingBasis::formulas ? static_cast<const StandardCostModel*>(model.get())
                                           : nullptr;
  }

  std::shared_ptr<const CostModel> model;
  PricingBasis basis = PricingBasis::formulas;
  CostSettings settings;      ///< Merged. `max_cost` and `cache_hit` hold on any basis.
  CachedText published = {};  ///< Its part of the published prices, which anyone may ask for.
};

struct ResolvedPool {
  const Pool* definition = nullptr;
  Key key;
  std::int64_t reserve = 0;
};

struct ResolvedDomain {
  std::string_view name;
  Key key;
  std::vector<Pricing> pricings;  ///< The domain's own, then one for each tier with a `cost`.
  FailMode on_read_failure = FailMode::open;
  FailMode on_write_failure = FailMode::closed;
  Units closed_above_cost = kMaxUnits;
  double enforce_percent = 100;
  std::string bulk_url;
  std::string async_url;
  HeaderFamilies headers;
  RetryAfterFormat retry_after = RetryAfterFormat::seconds;
  std::vector<std::string> cors;
  Micros max_wait = 0;
  const ResolvedPool* pool = nullptr;

  const Pricing& pricing(const Plan* plan) const {
    return pricings[plan != nullptr ? plan->pricing() : 0];
  }

  /// The entry of `cors` that admits a request's `Origin`, or nothing.
  std::string_view allowed_origin(std::string_view origin) const {
    for (const std::string& allowed : cors) {
      if (allowed == "*" || allowed == origin) return allowed;
    }
    return {};
  }
};

struct ResolvedChannel {
  const Channel* definition = nullptr;
  const ResolvedDomain* domain = nullptr;
  const Plan* plan = nullptr;  ///< Null if it has no limits of its own.
  Key key;
  std::optional<const ResolvedPool*> pool = {};  ///< If it is set, it replaces the domain's.

  /// For a request that is charged to the channel's own domain. May be null.
  const ResolvedPool* effective_pool() const { return pool.value_or(domain->pool); }
};

/// Never moves, since its parts point at each other.
struct CompiledPolicy {
  struct KeyHash {
    std::size_t operator()(std::uint64_t hashed) const { return hashed; }
    std::size_t operator()(Key hashed) const { return hashed.low; }
  };

  CompiledPolicy(PolicyDefinition source, absl::TimeZone zone)
      : definition(std::move(source)), calendar(zone) {
    split_path(definition.prices_path, prices_path);
    split_path(definition.identity.path_prefix.value, key_prefix);
  }

  /// Null if there is no such domain. A policy without domains has only `default`, by any name.
  [[gnu::flatten]] const ResolvedDomain* find_domain(std::string_view name) const {
    if (definition.domains.empty()) return &domains.front();
    // Comparing with a few names is quicker than hashing one.
    for (const ResolvedDomain* domain : first_domains) {
      if (domain != nullptr && same_short(domain->name, name)) return domain;
    }
    return look_up_domain(name);
  }

  [[gnu::noinline]] const ResolvedDomain* look_up_domain(std::string_view name) const {
    const auto found = domains_by_name.find(name);
    return found != domains_by_name.end() ? found->second : nullptr;
  }

  /// Null if the tier is unknown or has no rules.
  [[gnu::noinline]] const Plan* find_tier(std::string_view name) const {
    const auto found = tiers.find(name);
    return found != tiers.end() ? found->second : nullptr;
  }

  KeyHolder find_holder(Key fingerprint) const {
    const auto found = accounts_by_api_key.find(fingerprint);
    if (found == accounts_by_api_key.end()) return {};
    const auto [account, key] = found->second;
    return {&accounts[account], key != KeyHolderIndex::kNoKey ? &keys[key] : nullptr};
  }
  KeyHolder find_holder(const ApiKeyDigest& api_key) const {
    return find_holder(fingerprint_of(api_key));
  }

  /// For any id, whether it is listed or not.
  [[gnu::noinline]] const AccountTerms& terms_of(std::string_view consumer_id) const {
    const auto found = terms_by_id.find(consumer_id);
    return found != terms_by_id.end() ? found->second : usual_terms;
  }

  const PolicyDefinition definition;
  const Calendar calendar;
  bool has_waits = false;  ///< Whether it has a pool, or a `max_wait` above 0.
  std::string version;
  Segments prices_path;
  Segments key_prefix;  ///< `identity.path_prefix`; empty if there is none.

  std::deque<Plan> plans;
  absl::flat_hash_map<std::string_view, const Plan*> tiers;
  const Plan* default_plan = nullptr;
  const Plan* anonymous_plan = nullptr;  ///< Null refuses anonymous callers.
  const Grant unlimited = {};
  Grant unmatched;  ///< For a caller whom no rule holds.

  std::vector<Account> accounts;  ///< In the definition's order.
  /// By the low half of each name's consumer key. Anyone can make two names share that, so
  /// compare the name too. Null for a name that nobody may use: a username of several consumers, or
  /// an `id`, whose counters it would share.
  absl::flat_hash_map<std::uint64_t, const Account*, KeyHash> accounts_by_name;
  absl::flat_hash_map<Key, KeyHolderIndex, KeyHash> accounts_by_api_key;
  std::deque<ResolvedKey> keys;
  absl::flat_hash_map<std::string_view, AccountTerms> terms_by_id;
  const AccountTerms usual_terms = {};
  std::optional<Grant> per_network;
  std::optional<Grant> together;
  bool selects_clients = false;  ///< Whether any rule has `origins` or `user_agents`.

  /// The most claims that one charge can have, and a caller who has that many.
  std::size_t most_claims = 1;
  std::string most_claims_cause;
  Origin most_claims_origin;

  std::deque<ResolvedDomain> domains;
  std::array<const ResolvedDomain*, 4> first_domains = {};
  absl::flat_hash_map<std::string_view, const ResolvedDomain*> domains_by_name;
  ResolvedDomain no_domain;  ///< The top-level settings, for requests that have no route.
  std::vector<ResolvedChannel> channels;  ///< In order of precedence, as `routes` numbers them.
  Routes routes;

  std::vector<ResolvedPool> pools;
  Queueing anonymous_queueing;  ///< With what their tier gives.
  double least_share = 1;       ///< Of any tier.
};

}  // namespace tilegate::detail
