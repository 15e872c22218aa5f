#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>
#include <optional>

#include "tilegate/policy/address.hpp"

namespace tilegate::host {

/// None for a Unix socket.
inline std::optional<Address> address_of(const sockaddr* peer) {
  if (peer->sa_family == AF_INET) {
    return Address::v4(ntohl(reinterpret_cast<const sockaddr_in*>(peer)->sin_addr.s_addr));
  }
  if (peer->sa_family != AF_INET6) return std::nullopt;
  Address::Bytes bytes;
  std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6*>(peer)->sin6_addr, bytes.size());
  return Address::v6(bytes);
}

}  // namespace tilegate::host
