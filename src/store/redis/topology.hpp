#pragma once

// Which server holds which keys, as clusters and sentinels tell it.

#include <cstddef>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "store/redis/network.hpp"
#include "store/redis/protocol.hpp"

namespace tilegate::redis {

inline constexpr std::size_t kSlots = 16'384;

/// The cluster slot of a key.
std::size_t slot_of(std::string_view key);

struct SlotRange {
  std::size_t first = 0;
  std::size_t last = 0;  ///< Included.
  Address primary;
};

struct Topology {
  std::vector<SlotRange> ranges;
  std::vector<Address> nodes;  ///< A cluster's primaries and replicas, some more than once.

  std::set<Address> primaries() const;

  /// Null if no primary holds the key's slot.
  const Address* primary_of(std::string_view key) const;

  static Topology of_one(const Address& primary) { return {{{0, kSlots - 1, primary}}, {}}; }
};

/// Reads what `asked` answered to `CLUSTER SLOTS`. Without ranges if it knows none.
Topology read_cluster_slots(const Reply& reply, const Address& asked);

/// Reads the answer to `SENTINEL get-master-addr-by-name`. Without ranges if there is no such name.
Topology read_sentinel_answer(const Reply& reply);

/// The server that a `MOVED` or `ASK` error of `asked` points to.
std::optional<Address> read_redirection(std::string_view error, const Address& asked);

}  // namespace tilegate::redis
