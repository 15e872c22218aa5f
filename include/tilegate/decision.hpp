#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/balance.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate {

enum class Outcome : std::uint8_t {
  allowed,
  rate_limited,       ///< A bucket is short.
  quota_exhausted,    ///< A quota is short.
  too_expensive,      ///< No wait can make it fit.
  disallowed,         ///< A rule forbids it, or none holds the caller.
  unauthenticated,    ///< No identity, or a wrong one.
  bad_request,        ///< What decides its price cannot be read.
  no_route,           ///< No such channel or domain.
  store_unavailable,  ///< The store could not be asked, and the policy fails closed.
};

inline constexpr std::array<std::string_view, 9> kOutcomeNames = {
    "allowed",         "rate_limited", "quota_exhausted", "too_expensive",    "disallowed",
    "unauthenticated", "bad_request",  "no_route",        "store_unavailable"};

constexpr std::string_view to_string(Outcome outcome) {
  return kOutcomeNames[static_cast<std::size_t>(outcome)];
}

namespace detail {
class Identifier;
class Judge;
}  // namespace detail

/// What a gate decided, and why.
///
/// A value that holds no view of the request. It keeps its policy alive, so it outlasts a reload,
/// and the views that it returns last as long as it does. No call blocks, throws or allocates.
class Decision {
 public:
  Outcome outcome() const { return outcome_; }

  /// Whether to serve the request.
  bool allowed() const { return outcome_ == Outcome::allowed; }

  /// The refusal that `enforce_percent` spared this request, if any.
  std::optional<Outcome> unenforced() const { return unenforced_; }

  /// Whether the store that holds the real balances could not be asked.
  bool degraded() const { return receipt_.degraded; }

  /// Why it was refused, in a sentence without user text. Empty if nothing stood against it.
  std::string_view reason() const { return reason_; }

  /// Whose rule or limit refused.
  Scope scope() const { return scope_; }

  /// Whole seconds, at least 1, after which the same request fits; none where no wait helps.
  std::optional<std::int64_t> retry_after() const {
    if (allowed()) return std::nullopt;
    const Micros exact = wait();
    return exact > 0 ? std::optional(seconds_rounded_up(exact)) : std::nullopt;
  }

  /// The same in microseconds; 0 for none.
  Micros wait() const {
    // Longer than a store's longest pause between attempts to reconnect.
    if (outcome_ == Outcome::store_unavailable) return 3 * kSecond;
    if (outcome_ != Outcome::rate_limited && outcome_ != Outcome::quota_exhausted) return 0;
    Micros longest = std::max<Micros>(receipt_.retry_after, 1);
    for (const Balance& balance : balances()) longest = std::max(longest, balance.wait);
    return longest;
  }

  /// For `too_expensive`, the most that a request may cost; none if it could not be priced.
  std::optional<Units> ceiling() const { return ceiling_; }

  /// Zero if the request was free or was refused before pricing. Settling lowers it.
  Price price() const { return charge_.price; }

  /// Every limit that governs the request. Empty if the store was not asked, or did not answer.
  Balances balances() const { return detail::balances_of(charge_, receipt_); }

  /// The consumer's name; empty for an anonymous or unknown caller.
  std::string_view consumer() const {
    return account_ != nullptr ? account_->consumer->name : consumer_id();
  }

  /// What the consumer's counters and bill go by: its `id`, or else its name.
  std::string_view consumer_id() const {
    return charge_.claims.empty() ? std::string_view() : charge_.claims[0].owner.id.view();
  }

  /// The tier's name; empty for own rules or none.
  std::string_view tier() const {
    return plan_ != nullptr && plan_->tier() != nullptr ? plan_->tier()->name : std::string_view();
  }

  /// The caller's rule and time range, such as `default/all-day`; empty if none applied.
  std::string_view rule() const {
    return grant_ != nullptr ? grant_->counters.name : std::string_view();
  }

  /// Empty for `no_route`.
  std::string_view domain() const { return domain_->name; }

  /// Empty if the request came through none.
  std::string_view channel() const {
    return channel_ != nullptr ? channel_->definition->name : std::string_view();
  }

  RequestKind kind() const { return kind_; }

  /// The Web Mercator zoom nearest to a tile's or an image's resolution. Only a gate that has
  /// observers works it out.
  std::optional<int> zoom() const { return zoom_; }

  /// Microseconds until the store answered, if it was asked. Only a gate that has observers
  /// measures it.
  std::optional<Micros> store_latency() const {
    if (store_latency_ < 0) return std::nullopt;
    return store_latency_;
  }

  /// The policy that decided.
  const Policy& policy() const { return *policy_; }

  /// When it was decided, in microseconds since the Unix epoch.
  Micros time() const { return charge_.now.wall; }

  /// The library's own view; no part of the stable interface.
  struct Internals {
    const detail::ResolvedDomain& domain;  ///< The top-level settings for `no_route`.
    const detail::Plan* plan;              ///< Null for an unlimited or unknown caller.
    const detail::Grant* grant;            ///< Null if it was refused before rules were read.
    const detail::Account* account;        ///< Null unless the policy lists the caller.
    detail::PlanSource source;
    const Charge& charge;
    const Receipt& receipt;
  };
  Internals internals() const {
    return {*domain_, plan_, grant_, account_, source_, charge_, receipt_};
  }

 protected:
  Decision() {}  // `= default` would let `Decision{}` zero the unused room.

 private:
  friend class Admission;
  friend class Gate;
  friend class detail::Identifier;
  friend class detail::Judge;

  Outcome outcome_ = Outcome::allowed;
  std::optional<Outcome> unenforced_;
  Scope scope_ = Scope::consumer;
  RequestKind kind_ = RequestKind::other;
  detail::PlanSource source_ = detail::PlanSource::none;
  std::optional<std::uint8_t> zoom_;
  Micros store_latency_ = -1;
  std::optional<Units> ceiling_;
  std::string_view reason_;
  // `charge_.anchor` owns all that these point to.
  const Policy* policy_ = nullptr;
  const detail::ResolvedDomain* domain_ = nullptr;
  const detail::ResolvedChannel* channel_ = nullptr;
  const detail::Account* account_ = nullptr;
  const detail::Plan* plan_ = nullptr;
  const detail::Grant* grant_ = nullptr;
  Charge charge_;
  Receipt receipt_;
};

}  // namespace tilegate
