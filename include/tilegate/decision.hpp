#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/balance.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/detail/decision_state.hpp"
#include "tilegate/outcome.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate {

/// What a gate decided, and why.
///
/// A value that holds no view of the request. It keeps its policy alive, so it outlasts a reload,
/// and the views that it returns last as long as it does. No call blocks, throws or allocates.
class Decision {
 public:
  Outcome outcome() const { return state_.outcome; }

  /// Whether to serve the request.
  bool allowed() const { return state_.outcome == Outcome::allowed; }

  /// The refusal that `enforce_percent` spared this request, if any.
  std::optional<Outcome> unenforced() const { return state_.unenforced; }

  /// Whether the store that holds the real balances could not be asked.
  bool degraded() const { return state_.receipt.degraded; }

  /// Why it was refused, in a sentence without user text. Empty if nothing stood against it.
  std::string_view reason() const { return state_.reason; }

  /// Whose rule or limit refused.
  Scope scope() const { return state_.scope; }

  /// Whole seconds, at least 1, after which the same request fits; none where no wait helps.
  std::optional<std::int64_t> retry_after() const {
    if (allowed()) return std::nullopt;
    const Micros exact = wait();
    return exact > 0 ? std::optional(seconds_rounded_up(exact)) : std::nullopt;
  }

  /// The same in microseconds; 0 for none.
  Micros wait() const {
    // Longer than a store's longest pause between attempts to reconnect.
    if (state_.outcome == Outcome::store_unavailable) return 3 * kSecond;
    if (state_.outcome == Outcome::overloaded) return state_.receipt.retry_after;
    if (state_.outcome != Outcome::rate_limited && state_.outcome != Outcome::quota_exhausted)
      return 0;
    Micros longest = std::max<Micros>(state_.receipt.retry_after, 1);
    for (const Balance& balance : balances()) longest = std::max(longest, balance.wait);
    return longest;
  }

  /// Microseconds for which the request has waited for its buckets.
  Micros bucket_wait() const { return state_.bucket_wait; }
  /// Microseconds for which it has waited for a slot.
  Micros pool_wait() const { return state_.pool_wait; }
  /// Both together.
  Micros waited() const { return bucket_wait() + pool_wait(); }

  /// The wait for its buckets, in microseconds, that `enforce_percent` spared this request.
  Micros unenforced_wait() const {
    return state_.charge.intent == Intent::shadow ? state_.receipt.wait : 0;
  }

  /// The name of its channel's or domain's pool; empty if that has none.
  std::string_view pool() const {
    const detail::ResolvedPool* const pool = state_.pool();
    return pool != nullptr ? pool->definition->name : std::string_view();
  }

  /// For `too_expensive`, the most that a request may cost; none if it could not be priced.
  std::optional<Units> ceiling() const { return state_.ceiling; }

  /// Zero if the request was free or was refused before pricing. Settling lowers it.
  Price price() const { return state_.charge.price; }

  /// Every limit that governs the request. Empty if the store was not asked, or did not answer.
  Balances balances() const {
    return detail::balances_of(state_.charge, state_.receipt, state_.terms.begin());
  }

  /// The consumer's name; empty for an anonymous or unknown caller.
  std::string_view consumer() const {
    return state_.account != nullptr ? state_.account->consumer->name : consumer_id();
  }

  /// What the consumer's counters and bill go by: its `id`, or else its name.
  std::string_view consumer_id() const {
    return state_.charge.claims.empty() ? std::string_view()
                                        : state_.charge.claims[0].owner.id.view();
  }

  /// The name of the request's API key; empty unless that is one of the consumer's `keys`.
  std::string_view key() const {
    return state_.key != nullptr ? state_.key->definition->name : std::string_view();
  }

  /// The tier's name; empty for own rules or none.
  std::string_view tier() const {
    return state_.plan != nullptr && state_.plan->tier() != nullptr ? state_.plan->tier()->name
                                                                    : std::string_view();
  }

  /// The caller's rule and time range, such as `default/all-day`; empty if none applied.
  std::string_view rule() const {
    return state_.grant != nullptr ? state_.grant->counters.name : std::string_view();
  }

  /// Empty for `no_route`.
  std::string_view domain() const { return state_.domain->name; }

  /// Empty if the request came through none.
  std::string_view channel() const {
    return state_.channel != nullptr ? state_.channel->definition->name : std::string_view();
  }

  RequestKind kind() const { return state_.kind; }

  /// The Web Mercator zoom nearest to a tile's or an image's resolution. Only a gate that has
  /// observers works it out.
  std::optional<int> zoom() const { return state_.zoom; }

  /// Microseconds until the store answered, if it was asked. Only a gate that has observers
  /// measures it.
  std::optional<Micros> store_latency() const {
    if (state_.store_latency < 0) return std::nullopt;
    return state_.store_latency;
  }

  /// The policy that decided.
  const Policy& policy() const { return *state_.policy; }

  /// When it was decided, in microseconds since the Unix epoch.
  Micros time() const { return state_.charge.now.wall; }

  /// The library's own view; no part of the stable interface.
  struct Internals {
    const detail::ResolvedDomain& domain;  ///< The top-level settings for `no_route`.
    const detail::Plan* plan;              ///< Null for an unlimited or unknown caller.
    const detail::Grant* grant;            ///< Null if it was refused before rules were read.
    const detail::Account* account;        ///< Null unless the policy lists the caller.
    detail::PlanSource source;
    const Charge& charge;
    const Receipt& receipt;
    const detail::DecisionState& state;
  };
  Internals internals() const {
    return {*state_.domain, state_.plan,   state_.grant,   state_.account,
            state_.source,  state_.charge, state_.receipt, state_};
  }

 protected:
  Decision() {}  // `= default` would let `Decision{}` zero the unused room.

  detail::DecisionState state_;
};

}  // namespace tilegate
