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
  /// Sends the commands together, and appends the replies that come, errors included. If it fails,
  /// Redis may or may not have run the remaining commands.
  absl::Status call_each(const Address& server, const std::vector<Command>& commands,
                         std::vector<Reply>& replies);
  absl::StatusOr<Reply> call(const Address& server, const Command& command);

 private:
  const Options& options_;
  EventLoop loop_;
  std::map<Address, Connection> connections_;
  absl::Status failure_;  ///< The first. It ends the session.
};

/// An error that a server has answered with, as a status.
absl::Status error_of(const Address& server, const Reply& error);

}  // namespace tilegate::redis
