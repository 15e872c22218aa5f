#include "console/throttle.hpp"

#include <algorithm>
#include <iterator>

namespace tilegate::console {

std::optional<Micros> Throttle::delay(const std::optional<Address>& peer, bool is_right,
                                      Micros now) {
  Address::Bytes key = {};
  if (peer) key = (peer->is_v4() ? *peer : peer->prefix(64)).bytes();

  const std::lock_guard lock(mutex_);
  if (paid_until_.size() >= kMostAddresses && paid_until_.count(key) == 0) {
    for (auto each = paid_until_.begin(); each != paid_until_.end();) {
      each = each->second <= now ? paid_until_.erase(each) : std::next(each);
    }
    if (paid_until_.size() >= kMostAddresses) key = {};  // Newcomers share one allowance.
  }
  Micros& paid_until = paid_until_[key];
  paid_until = std::max(paid_until, now);
  const Micros pause = std::max<Micros>(paid_until - now - (kFreeGuesses - 1) * kInterval, 0);
  if (pause > kLongestWait) return std::nullopt;
  if (!is_right) paid_until += kInterval;
  return pause;
}

}  // namespace tilegate::console
