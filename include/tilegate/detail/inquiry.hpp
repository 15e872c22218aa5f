#pragma once

#include <cstdint>

#include "tilegate/caller.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

class RequestReader;

/// Whose counters a request would use.
struct CallerLookup {
  Key key;
  Key visitor = {};  ///< Set if its API key has `per_visitor`.
  /// For a name that the host has passed: what `accounts_by_name` has for it, and whether it has
  /// anything.
  const Account* account = nullptr;
  bool is_listed = false;
};

/// What a gate is asked. Its pointers are into one policy, and need only last for the call.
struct Inquiry {
  enum class Purpose : std::uint8_t {
    charge,
    balance,  ///< Charges nothing, and is no decision that observers hear of.
    free,     ///< Needs neither an identity nor a domain.
  };
  /// Why the request is a `bad_request`.
  enum class Flaw : std::uint8_t {
    none,
    unreadable,  ///< Only a caller who is identified is told so.
    oversized,   ///< Anyone is told so.
  };

  /// With a constructor, GCC sets the members one by one, and not by a slow `rep stos`.
  Inquiry(const Caller& who, const ResolvedDomain* where = nullptr,
          const MapRequest* what = nullptr, Purpose why = Purpose::charge)
      : caller(who), domain(where), request(what), purpose(why) {}

  const Caller& caller;
  const ResolvedDomain* domain;  ///< Null is `no_route`.
  const MapRequest* request;
  Purpose purpose;
  bool wrong_key = false;
  Flaw flaw = Flaw::none;
  const ResolvedChannel* channel = nullptr;
  /// The owner of the request's API key. It beats `caller.name`.
  const Account* key_holder = nullptr;
  RequestReader* reader = nullptr;       ///< Set if `request` has yet to be read.
  const ResolvedKey* key = nullptr;      ///< Set if the key of `key_holder` is one of its `keys`.
  const CallerLookup* lookup = nullptr;  ///< Set if that has been done already.
};

/// Reads a request once its caller has been accepted, so that a stranger cannot cause that work.
class RequestReader {
 public:
  struct Read {
    const MapRequest* request;
    Inquiry::Flaw flaw;
  };

  virtual Read read() noexcept = 0;

 protected:
  ~RequestReader() = default;
};

}  // namespace tilegate::detail
