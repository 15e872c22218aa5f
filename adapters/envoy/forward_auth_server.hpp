#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "host/endpoint.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

/// Answers the forward-auth calls of Traefik and Caddy, on a thread of its own, until it is
/// destroyed. A call that waits, for its bucket or for the store, holds up no other.
class ForwardAuthServer {
 public:
  /// The filter must outlive the server. Fails if it cannot listen.
  static absl::StatusOr<std::unique_ptr<ForwardAuthServer>> start(const http::Filter& filter,
                                                                  const host::Endpoint& endpoint);

  /// Takes no more calls, and blocks until those under way are answered: they are paid for. It
  /// closes the filter's queue if some would wait for more than a few seconds.
  ~ForwardAuthServer();

  /// With the port that was taken.
  const host::Endpoint& endpoint() const;

 private:
  class State;
  explicit ForwardAuthServer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tilegate::rls
