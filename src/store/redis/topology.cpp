#include "store/redis/topology.hpp"

#include <cstdint>
#include <string>

namespace tilegate::redis {
namespace {

/// CRC-16/XMODEM, as the cluster specification asks.
std::uint16_t crc16(std::string_view bytes) {
  unsigned crc = 0;
  for (const char byte : bytes) {
    crc ^= unsigned{static_cast<unsigned char>(byte)} << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021U : 0U);
  }
  return static_cast<std::uint16_t>(crc);
}

/// A node gives no host when it means the one that it was reached at, and `?` when it knows none.
std::optional<Address> node_address(std::string_view host, std::int64_t port,
                                    const Address& asked) {
  if (host.empty()) host = asked.host;
  if (host.empty() || host == "?" || port <= 0 || port > UINT16_MAX) return std::nullopt;
  return Address{std::string(host), static_cast<std::uint16_t>(port)};
}

}  // namespace

std::size_t slot_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) {
    key = key.substr(open + 1, close - open - 1);
  }
  return crc16(key) % kSlots;
}

std::set<Address> Topology::primaries() const {
  std::set<Address> all;
  for (const SlotRange& range : ranges) all.insert(range.primary);
  return all;
}

const Address* Topology::primary_of(std::string_view key) const {
  const std::size_t slot = slot_of(key);
  for (const SlotRange& range : ranges) {
    if (range.first <= slot && slot <= range.last) return &range.primary;
  }
  return nullptr;
}

Topology read_cluster_slots(const Reply& reply, const Address& asked) {
  constexpr std::size_t kPrimary = 2;  // After the first and last slot; then come the replicas.
  Topology topology;
  for (const Reply& range : reply.elements) {
    const auto first = static_cast<std::size_t>(range[0].integer);
    const auto last = static_cast<std::size_t>(range[1].integer);
    if (first > last || last >= kSlots) continue;
    for (std::size_t i = kPrimary; i < range.elements.size(); ++i) {
      const auto node = node_address(range[i][0].text, range[i][1].integer, asked);
      if (!node) continue;
      if (i == kPrimary) topology.ranges.push_back({first, last, *node});
      topology.nodes.push_back(*node);
    }
  }
  return topology;
}

Topology read_sentinel_answer(const Reply& reply) {
  const auto primary = node_address(reply[0].text, number_in(reply[1].text), {});
  return primary ? Topology::of_one(*primary) : Topology{};
}

std::optional<Address> read_redirection(std::string_view error, const Address& asked) {
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const std::size_t colon = target.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  return node_address(target.substr(0, colon), number_in(target.substr(colon + 1)), asked);
}

}  // namespace tilegate::redis
