#pragma once

// The program's servers. The filter must outlive each. Each throws if it cannot listen.

#include <chrono>
#include <future>
#include <memory>

#include "host/endpoint.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

using Listening = std::unique_ptr<host::Listener>;

/// Answers Envoy's calls and gRPC's health checks.
Listening listen_for_envoy(const http::Filter& filter, const host::Endpoint& endpoint);

/// Answers the forward-auth calls of Traefik and Caddy. A call that waits, for its bucket or for
/// the store, holds up no other.
Listening listen_for_forward_auth(const http::Filter& filter, const host::Endpoint& endpoint);

/// Answers `GET /metrics`. Prometheus speaks no gRPC.
Listening listen_for_scrapes(const http::Filter& filter, const host::Endpoint& endpoint);

inline constexpr std::chrono::seconds kShutdownGraceForWaits{4};

/// Blocks until a server that takes no more calls has `stopped`, since those under way are paid
/// for. A gateway takes a call that is cut off for a failure, so those that still wait after a few
/// seconds are refused instead.
inline void finish_calls(const std::future<void>& stopped, Queue& queue) {
  if (stopped.wait_for(kShutdownGraceForWaits) != std::future_status::ready) queue.close();
  stopped.wait();
}

}  // namespace tilegate::rls
