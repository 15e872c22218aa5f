#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tilegate/decision.hpp"

namespace tilegate::http {

/// A domain, and the caller's balance in it.
struct DomainBalance {
  const detail::ResolvedDomain* domain = nullptr;
  std::optional<Decision> balance = {};
};

/// The JSON of docs/reference/responses.md. Needs at least one domain, and the balance of each.
std::string published_prices(const std::vector<DomainBalance>& balances);

}  // namespace tilegate::http
