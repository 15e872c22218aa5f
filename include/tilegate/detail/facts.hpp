#pragma once

#include "tilegate/caller.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

/// What is known of a request, apart from what the host says of its caller. Its pointers are into
/// one policy.
struct Facts {
  const ResolvedDomain* domain = nullptr;  ///< Null is `no_route`.
  const ResolvedChannel* channel = nullptr;
  const Account* account = nullptr;     ///< The holder of an API key; it beats `caller.name`.
  const MapRequest* request = nullptr;  ///< Null asks for the balance and charges nothing.
  bool free = false;                    ///< Allowed unless `unreadable`, even with no domain.
  bool wrong_key = false;               ///< `unauthenticated`.
  bool unreadable = false;              ///< `bad_request`, once the caller is known.
  bool oversized = false;               ///< `bad_request` at once: too large to look at.
};

struct Inquiry : Facts {
  Caller caller;
};

}  // namespace tilegate::detail
