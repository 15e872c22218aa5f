// A CORS preflight is free and needs no key. The backend may answer it, but never with a map.

#include <string_view>

#include "module.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::nginx {
namespace {

/// What no browser sends, and what could carry a request to the backend without a query: a body,
/// a tunnel, or a `%3F` that `proxy_pass http://backend$uri` would turn into a `?`.
bool could_hide_request(const ngx_http_request_t* r) {
  return r->headers_in.content_length_n > 0 || r->headers_in.chunked ||
         r->headers_in.upgrade != nullptr || view(r->uri).find('?') != std::string_view::npos;
}

/// nginx keeps the value of `$request_uri` once it is used, and `set` and `map` make copies.
void drop_query_from_variables(ngx_http_request_t* r, std::string_view query) {
  const auto* const core =
      static_cast<ngx_http_core_main_conf_t*>(r->main_conf[ngx_http_core_module.ctx_index]);
  for (ngx_uint_t i = 0; i < core->variables.nelts; ++i) {
    ngx_http_variable_value_t& variable = r->variables[i];
    if (!variable.valid) continue;
    std::string_view after_path = view({variable.len, variable.data});
    const std::string_view path = detail::take_until(after_path, '?');
    if (after_path == query) {
      variable.len = path.size() & 0xFFF'FFFU;  // A field of 28 bits.
    } else if (view({variable.len, variable.data}) == query && query.find('=') != query.npos) {
      // Without the `=`, a client could empty a variable such as the backend's name by guessing it.
      variable.len = 0;
    }
  }
}

}  // namespace

ngx_int_t forward_preflight(ngx_http_request_t* r) {
  if (could_hide_request(r)) {
    ngx_http_finalize_request(r, respond(r, NGX_HTTP_NO_CONTENT, {}, {}));
    return NGX_DONE;
  }
  std::string_view query = view(r->unparsed_uri);
  r->unparsed_uri.len = detail::take_until(query, '?').size();
  if (!query.empty()) drop_query_from_variables(r, query);
  r->args.len = 0;  // After a `rewrite`, it is not the client's query.
  return NGX_DECLINED;
}

void drop_response_body(ngx_http_request_t* r) noexcept {
  r->header_only = 1;
  ngx_http_clear_content_length(r);
  r->headers_out.content_length_n = 0;
}

}  // namespace tilegate::nginx
