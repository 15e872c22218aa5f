#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tilegate/decision.hpp"

namespace tilegate::http {

/// A domain, and how the caller stands in it.
struct Standing {
  const detail::ResolvedDomain* domain = nullptr;
  std::optional<Decision> balance = {};
};

/// The JSON of docs/filter.md. Needs at least one standing, and each with its balance.
std::string published_prices(const std::vector<Standing>& standings);

}  // namespace tilegate::http
