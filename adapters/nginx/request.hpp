#pragma once

#include <absl/container/inlined_vector.h>

#include <string>

#include "nginx.hpp"
#include "tilegate/http/request.hpp"

namespace tilegate::nginx {

/// nginx's request as the filter reads it: as the client sent it, before any `rewrite`.
class ClientRequest {
 public:
  explicit ClientRequest(ngx_http_request_t* r);
  ClientRequest(const ClientRequest&) = delete;
  ClientRequest& operator=(const ClientRequest&) = delete;

  /// Adds the body that nginx has read, up to one byte past the filter's limit.
  void add_body(const ngx_http_request_body_t& body);

  const http::Request& get() const { return request_; }

 private:
  absl::InlinedVector<http::Field, 32> headers_;
  std::string host_;
  std::string body_;
  http::Request request_;
};

}  // namespace tilegate::nginx
