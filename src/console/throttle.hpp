#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>

#include "tilegate/limits/units.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::console {

/// Slows down the guessing of tokens. An address has ten wrong guesses at once, and then two a
/// second. A right token waits as long as a wrong one, or a guesser would not need to wait for the
/// answer. Thread-safe.
class Throttle {
 public:
  static constexpr Micros kInterval = kSecond / 2;
  static constexpr Micros kFreeGuesses = 10;
  static constexpr Micros kLongestWait = kSecond;
  static constexpr std::size_t kMostAddresses = 10'000;

  /// How long an attempt must wait. None if that is too long, and it is then not counted. `now` is
  /// monotonic.
  std::optional<Micros> delay(const std::optional<Address>& peer, bool is_right, Micros now);

 private:
  std::mutex mutex_;
  std::map<Address::Bytes, Micros> paid_until_;
};

}  // namespace tilegate::console
