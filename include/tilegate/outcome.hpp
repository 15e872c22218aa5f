#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tilegate/limits/units.hpp"

namespace tilegate {

/// What a gate decided about a request. More may come.
enum class Outcome : std::uint8_t {
  allowed,
  rate_limited,       ///< A bucket holds too few tokens.
  quota_exhausted,    ///< A quota has too little left.
  too_expensive,      ///< No wait can make it fit.
  disallowed,         ///< A rule forbids it, or no rule matches the caller.
  unauthenticated,    ///< No identity, or a wrong one.
  bad_request,        ///< The parts that decide its price cannot be read.
  no_route,           ///< No such channel or domain.
  store_unavailable,  ///< The store could not be asked, and the policy fails closed.
  overloaded,         ///< It got no slot of its pool.
  cancelled,          ///< The host ended its wait, as when the client hangs up.
};

inline constexpr std::array<std::string_view, 11> kOutcomeNames = {
    "allowed",           "rate_limited",    "quota_exhausted", "too_expensive",
    "disallowed",        "unauthenticated", "bad_request",     "no_route",
    "store_unavailable", "overloaded",      "cancelled"};

constexpr std::string_view to_string(Outcome outcome) {
  return kOutcomeNames[static_cast<std::size_t>(outcome)];
}

/// How the host's work on an admitted request ended.
struct Result {
  int status = 200;     ///< The response's; 500 and above is the server's failure.
  bool failed = false;  ///< The server failed whatever the status. A client's hang-up is not that.
  bool work_began = true;  ///< Of a failure: if no work began, the bucket is refunded too.
  bool cache_hit = false;  ///< Lowers the price to the policy's `cache_hit`.
  std::optional<Units> real_cost = {};  ///< Lowers the price to this; 0 makes it free.
};

}  // namespace tilegate
