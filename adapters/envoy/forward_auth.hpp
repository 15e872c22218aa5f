#pragma once

// Between the calls of Traefik or Caddy and the HTTP filter. docs/guides/forward-auth.md describes
// them.

#include <absl/container/inlined_vector.h>

// clang-format off
#include <cstdint>  // First, for Boost 1.83 uses it without including it.
// clang-format on

#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>
#include <string>

#include "tilegate/http/filter.hpp"

namespace tilegate::rls {

using GatewayCall = boost::beast::http::request<boost::beast::http::string_body>;
using GatewayReply = boost::beast::http::response<boost::beast::http::string_body>;

/// A reply that is not the filter's. The gateway shows it to its client.
GatewayReply text_reply(unsigned status, const std::string& text);

/// The client's request that a gateway's call describes.
class ForwardedRequest {
 public:
  /// Keeps views of `call`. `gateway` is the other end of the connection.
  ForwardedRequest(const GatewayCall& call, Address gateway, const PolicyDefinition& policy);

  ForwardedRequest(const ForwardedRequest&) = delete;
  ForwardedRequest& operator=(const ForwardedRequest&) = delete;

  /// The reply to a call that must not reach the filter.
  const std::optional<GatewayReply>& rejection() const { return rejection_; }

  /// Meaningful only without a `rejection`.
  const http::Request& request() const { return request_; }

  /// Never a 2xx that would make the gateway pass on a request that the filter has answered.
  GatewayReply reply(const http::Admission& admission) const;

 private:
  void read_headers(const GatewayCall& call);
  void read_direct(const GatewayCall& call, const PolicyDefinition& policy);
  void read_forwarded();

  absl::InlinedVector<http::Field, 24> headers_;
  http::Request request_;
  bool is_direct_ = false;  // The gateway sends any reply to its client, and passes nothing on.
  std::optional<GatewayReply> rejection_;
};

}  // namespace tilegate::rls
