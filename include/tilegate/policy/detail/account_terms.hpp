#pragma once

// What only some consumers have: restricted keys, an expiry, a billing day and top-ups.

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string_view>

#include "tilegate/policy/detail/plan.hpp"

namespace tilegate::detail {

inline constexpr UnixSeconds kNever = std::numeric_limits<UnixSeconds>::max();

/// It repeats what a decision needs of the definition, which saves a cache miss.
struct ResolvedKey {
  const ApiKey* definition;
  OriginPatterns origins;
  UnixSeconds expires = kNever;
  const Plan* plan = nullptr;  ///< Null if it has no limits of its own.
  std::optional<Grant> per_visitor = {};
  bool active = definition->active;
  bool is_for_everywhere = definition->networks.empty() && definition->domains.empty();
};

/// A grant as it stands in one period for which there are top-ups.
struct RaisedGrant {
  const Counters* usual;
  std::string_view domain;
  UnixSeconds start;
  Grant grant;
};

struct AccountTerms {
  /// Null unless top-ups raise these counters' limits at that time.
  const Grant* find_raised(const Counters& usual, std::string_view domain, UnixSeconds time) const {
    for (const auto& [end, each] : raised) {
      if (end <= time) break;
      if (each.start <= time && each.usual == &usual && each.domain == domain) {
        return &each.grant;
      }
    }
    return nullptr;
  }

  /// The counters, with the limits that are in force at that time.
  const Counters& in_force(const Counters& usual, std::string_view domain, UnixSeconds time) const {
    const Grant* const found = find_raised(usual, domain, time);
    return found != nullptr ? found->counters : usual;
  }

  UnixSeconds expires = kNever;
  int billing_day = 1;
  /// By the end of their periods, and the latest first.
  std::multimap<UnixSeconds, RaisedGrant, std::greater<>> raised = {};
};

}  // namespace tilegate::detail
