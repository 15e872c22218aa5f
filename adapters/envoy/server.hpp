#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "host/endpoint.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

/// Answers Envoy's calls and gRPC's health checks, on threads of its own, until it is destroyed.
class Server {
 public:
  /// The filter must outlive the server. Fails if it cannot listen.
  static absl::StatusOr<std::unique_ptr<Server>> start(const http::Filter& filter,
                                                       const host::Endpoint& endpoint);

  /// Takes no more calls, and blocks until those under way are answered: they are paid for. It
  /// closes the filter's queue if some would wait for more than a few seconds.
  ~Server();

  /// With the port that was taken.
  const host::Endpoint& endpoint() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tilegate::rls
