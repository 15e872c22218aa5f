#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "store/redis/network.hpp"
#include "store/store_url.hpp"

namespace tilegate::redis {

enum class Deployment : std::uint8_t { single, sentinel, cluster };

/// By which buckets refill: Redis's, or the monotonic or the wall time of `Charge::now`.
enum class BucketClock : std::uint8_t { redis, caller, wall };

struct Credentials {
  std::string user;      ///< Empty for the default user.
  std::string password;  ///< Empty if none is asked for.
};

/// What a Redis URL says; docs/reference/stores.md describes each option.
struct Options {
  Deployment deployment = Deployment::single;
  std::vector<Address> addresses;  ///< The server, the sentinels, or some nodes of the cluster.
  std::string primary_name;        ///< What the sentinels call the primary.
  unsigned database = 0;
  Credentials credentials;
  Credentials sentinel_credentials;
  std::shared_ptr<TlsContext> tls;  ///< Null for plain connections.

  std::string prefix = "tilegate:";
  std::uint64_t anonymous_capacity = 1 << 20;
  BucketClock clock = BucketClock::redis;
  std::uint64_t max_pending = 10'000;
  Duration deadline = std::chrono::milliseconds(250);

  /// How long a connection may stay silent before it is closed. It outlasts a short deadline, so
  /// that a slow handshake can still end and serve later calls.
  Duration io_timeout() const { return std::max<Duration>(deadline, std::chrono::seconds(2)); }
};

/// Takes the store's options from `url` and finishes it. Reads the password and TLS files.
absl::StatusOr<Options> read_options(detail::StoreUrl& url);

}  // namespace tilegate::redis
