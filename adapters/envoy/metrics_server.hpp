#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "host/endpoint.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

/// Answers `GET /metrics`, on threads of its own, until it is destroyed. Prometheus speaks no gRPC.
class MetricsServer {
 public:
  /// The filter must outlive the server. Fails if it cannot listen.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> start(const http::Filter& filter,
                                                              const host::Endpoint& endpoint);

  /// Blocks until the scrapes under way are answered.
  ~MetricsServer();

  /// With the port that was taken.
  const host::Endpoint& endpoint() const;

 private:
  struct State;
  explicit MetricsServer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tilegate::rls
