#pragma once

// How many sets of limits can govern one request, which not every store can charge together.

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>

#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

/// Needs the policy's keys and channels.
inline void count_claims(CompiledPolicy& policy) {
  const auto limited =
      std::find_if(policy.channels.begin(), policy.channels.end(),
                   [](const ResolvedChannel& each) { return each.plan != nullptr; });
  const bool on_channel = limited != policy.channels.end();
  const auto count = [&](const std::string& caller, const Origin& origin, bool second, bool third) {
    const std::size_t claims = 1U + (second ? 1U : 0U) + (third ? 1U : 0U) + (on_channel ? 1U : 0U);
    if (claims <= policy.most_claims) return;
    policy.most_claims = claims;
    policy.most_claims_origin = origin;
    policy.most_claims_cause =
        on_channel ? fmt::format("{} on the channel {}", caller, quote(limited->definition->name))
                   : caller;
  };
  count("an anonymous caller", policy.definition.anonymous.origin, policy.per_network.has_value(),
        policy.together.has_value());
  for (const ResolvedKey& key : policy.keys) {
    count("the key " + quote(key.definition->name), key.definition->origin, key.plan != nullptr,
          key.per_visitor.has_value());
  }
}

}  // namespace tilegate::detail
