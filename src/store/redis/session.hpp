#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <vector>

#include "store/redis/connection.hpp"
#include "store/redis/topology.hpp"

namespace tilegate::redis {

/// Blocking access for reports, on connections of its own, so that a long one delays no charge.
/// Each wait ends after `Options::io_timeout()`.
class Session {
 public:
  explicit Session(const Options& options) : options_(options) {}

  absl::StatusOr<Topology> locate();

  /// Sends the commands together. Fails if any is answered with an error.
  absl::StatusOr<std::vector<Reply>> call_all(const Address& server,
                                              const std::vector<Command>& commands);
  absl::StatusOr<Reply> call(const Address& server, const Command& command);

 private:
  const Options& options_;
  EventLoop loop_;
  std::map<Address, Connection> connections_;
  absl::Status failure_;  ///< The first. It ends the session.
};

}  // namespace tilegate::redis
