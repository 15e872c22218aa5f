#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/balance.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/detail/price_split.hpp"
#include "tilegate/outcome.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::detail {

/// All that is known of one request. The functions in `stages/` fill it in, in the order of its
/// members, and `Decision` shows it. `charge.anchor` keeps alive all that it points to.
struct DecisionState {
  DecisionState() {}  // `= default` would let `DecisionState{}` zero the unused room.

  /// Returns false, which is what a stage returns to end the decision.
  bool refuse(Outcome refusal, std::string_view why, Scope whose = Scope::consumer) {
    outcome = refusal;
    reason = why;
    scope = whose;
    return false;
  }

  /// The same, unless `enforce_percent` spares the caller. Returns whether it does.
  bool refuse_if_enforced(Outcome refusal, std::string_view why, Scope whose) {
    refuse(refusal, why, whose);
    if (charge.intent != Intent::shadow) return false;
    unenforced = refusal;
    outcome = Outcome::allowed;
    return true;
  }

  /// The pool that serves the request, or null.
  const ResolvedPool* pool() const {
    return channel != nullptr ? channel->pool.value_or(domain->pool) : domain->pool;
  }

  /// The day on which the months of a claim with this scope start.
  int billing_day(Scope of = Scope::consumer) const {
    return account_terms != nullptr && of != Scope::channel ? account_terms->billing_day : 1;
  }

  /// Which of the charge's claims has this scope; their number if none has.
  std::size_t claim_of(Scope wanted) const {
    std::size_t index = 0;
    while (index < terms.size() && terms[index].scope != wanted) ++index;
    return index;
  }

  // Route
  const Policy* policy = nullptr;
  const ResolvedDomain* domain = nullptr;  ///< The top-level settings if there is no route.
  const ResolvedChannel* channel = nullptr;

  // Identify
  const Account* account = nullptr;             ///< Null unless the policy lists the caller.
  const AccountTerms* account_terms = nullptr;  ///< Null unless the account has some.
  const ResolvedKey* key = nullptr;  ///< Null unless the request has one of the consumer's `keys`.
  Key visitor;                       ///< The owner of its `per_visitor` counters, if it has those.
  const Plan* plan = nullptr;        ///< Null for an unlimited or unknown caller.
  PlanSource source = PlanSource::none;

  // Find limits
  const Grant* grant = nullptr;              ///< The caller's own; null if its rules were not read.
  InlineList<ClaimTerms, kMaxClaims> terms;  ///< For each of the charge's claims.

  // Price
  RequestKind kind = RequestKind::other;
  std::optional<std::uint8_t> zoom;
  std::optional<Units> ceiling;
  PriceSplit layers;

  // Charge
  bool needs_store = false;
  Micros store_latency = -1;
  Charge charge;
  Receipt receipt;

  // Wait
  Micros bucket_wait = 0;
  Micros pool_wait = 0;

  // Any stage may refuse.
  Outcome outcome = Outcome::allowed;
  std::optional<Outcome> unenforced;
  Scope scope = Scope::consumer;
  std::string_view reason;
};

}  // namespace tilegate::detail
