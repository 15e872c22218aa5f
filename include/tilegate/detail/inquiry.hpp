#pragma once

#include <cstdint>

#include "tilegate/caller.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::detail {

struct Inquiry;

/// Reads a request once its caller has been accepted, so that a stranger cannot cause that work.
class RequestReader {
 public:
  /// Sets the inquiry's `request` and `flaw`.
  virtual void read(Inquiry& inquiry) noexcept = 0;

 protected:
  ~RequestReader() = default;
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

  const Caller& caller;
  const ResolvedDomain* domain = nullptr;  ///< Null is `no_route`.
  const MapRequest* request = nullptr;
  Purpose purpose = Purpose::charge;
  const ResolvedChannel* channel = nullptr;
  const Account* key_holder =
      nullptr;  ///< The owner of the request's API key; beats `caller.name`.
  bool wrong_key = false;
  Flaw flaw = Flaw::none;
  RequestReader* reader = nullptr;   ///< Set if `request` has yet to be read.
  const ResolvedKey* key = nullptr;  ///< Set if the key of `key_holder` is one of its `keys`.
  bool is_anticipated = false;  ///< The store has been told already that this key's holder comes.
};

}  // namespace tilegate::detail
