#pragma once

// The terms that a policy sets and a store keeps to.

#include <cstddef>
#include <cstdint>
#include <string>

#include "tilegate/limits/allowance.hpp"
#include "tilegate/limits/key.hpp"

namespace tilegate {

/// The longest name of a consumer, tier, rule, channel or domain, in bytes.
inline constexpr std::size_t kMaxNameSize = 255;

/// An allowance and the name that its counters go by, which outlasts any change of its numbers.
struct Counters {
  std::string name;  ///< Tells an owner's rules and time ranges apart.
  Key key;           ///< `Key::of(KeyKind::counters, name)`.
  Allowance allowance;
};

/// What happens to a request when its store cannot be asked.
enum class FailMode : std::uint8_t {
  open,    ///< Serve it.
  local,   ///< Decide on this host's own counters.
  closed,  ///< Refuse it.
};

}  // namespace tilegate
