#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/exchange.hpp"
#include "tilegate/decision.hpp"

namespace tile_server {

/// Lets the origins that may read a refusal read a map too. tilegate leaves that to the server,
/// whose response it is.
inline void allow_origin(const tilegate::Decision& decision, const Request& request,
                         Response& response) {
  const tilegate::PolicyDefinition& policy = decision.policy().definition();
  const std::optional<std::vector<std::string>>* origins = &policy.defaults.cors;
  for (const tilegate::Domain& domain : policy.domains) {
    if (domain.name == decision.domain() && domain.settings.cors) origins = &domain.settings.cors;
  }
  if (!*origins) return;
  response.set(http::field::vary, "Origin");
  for (const std::string& origin : **origins) {
    if (origin == "*" || origin == request[http::field::origin]) {
      response.set(http::field::access_control_allow_origin, origin);
    }
  }
}

}  // namespace tile_server
