#include "request.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "host/peer.hpp"
#include "module.hpp"

namespace tilegate::nginx {
namespace {

/// The host that nginx goes by, with the port that it has cut off. Both come from `:authority`, or
/// from the request line, where the port lies after `host_end`.
std::string host_with_port(const ngx_http_request_t& r) {
  const u_char* const end =
      r.http_version < NGX_HTTP_VERSION_20 ? r.request_line.data + r.request_line.len : r.host_end;
  std::string_view authority(reinterpret_cast<const char*>(r.host_start),
                             static_cast<std::size_t>(end - r.host_start));
  authority = authority.substr(0, authority.find_first_of("/? "));
  const std::size_t colon = authority.find_last_of(":]");
  std::string host(view(r.headers_in.server));
  if (colon != authority.npos && authority[colon] == ':') host += authority.substr(colon);
  return host;
}

}  // namespace

ClientRequest::ClientRequest(ngx_http_request_t* r) {
  // nginx goes by the host in `GET http://host/path`, whatever the header says.
  const bool line_has_host = r->host_end != nullptr;
  if (line_has_host) {
    host_ = host_with_port(*r);
    headers_.push_back({"Host", host_});
  }
  for_each_field(r->headers_in.headers, [&](const ngx_table_elt_t& field) {
    if (line_has_host && &field == r->headers_in.host) return;
    headers_.push_back({view(field.key), view(field.value)});
  });

  const LocationSettings& location = location_settings(r);
  request_.method = view(r->method_name);
  request_.target = view(r->unparsed_uri);
  request_.headers = headers_;
  request_.peer = host::address_of(r->connection->sockaddr);
  request_.consumer = evaluate(r, location.consumer);
  request_.tier = evaluate(r, location.tier);
  request_.session = evaluate(r, location.session);
  request_.domain = evaluate(r, location.domain);
}

void ClientRequest::add_body(const ngx_http_request_body_t& body) {
  const std::size_t most = http::FilterOptions().max_body_size + 1;
  for (const ngx_chain_t* link = body.bufs; link != nullptr; link = link->next) {
    const ngx_buf_t* const part = link->buf;
    const std::size_t start = body_.size();
    const std::size_t size = std::min(static_cast<std::size_t>(ngx_buf_size(part)), most - start);
    if (size == 0) continue;
    body_.resize(start + size);
    if (ngx_buf_in_memory(part)) {
      std::memcpy(&body_[start], part->pos, size);
    } else if (pread(part->file->fd, &body_[start], size, part->file_pos) !=
               static_cast<ssize_t>(size)) {
      throw std::runtime_error("cannot read a request's body from its temporary file");
    }
  }
  request_.body = body_;
}

}  // namespace tilegate::nginx
