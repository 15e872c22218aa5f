// A CORS preflight is free and needs no key. The backend may answer it, but never with a map.

#include <string_view>

#include "module.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::apache {
namespace {

/// What no browser sends, and what could carry a request to the backend without a query: a body,
/// a tunnel, or a `%3F` that a RewriteRule would turn into a `?`.
bool could_hide_request(request_rec* r) {
  return ap_request_has_body(r) != 0 || apr_table_get(r->headers_in, "Upgrade") != nullptr ||
         view(r->uri).find('?') != std::string_view::npos;
}

char* without_query(apr_pool_t* pool, std::string_view url) {
  return copy(pool, url.substr(0, url.find('?')));
}

}  // namespace

int forward_preflight(request_rec* r) noexcept {
  if (could_hide_request(r)) return respond(r, HTTP_NO_CONTENT, {}, {});
  r->args = r->parsed_uri.query = nullptr;
  r->unparsed_uri = without_query(r->pool, view(r->unparsed_uri));
  // A script's REQUEST_URI comes from the request line.
  const std::string_view line = view(r->the_request);
  if (line.find('?') != line.npos) {
    r->the_request = apr_pstrcat(r->pool, without_query(r->pool, line), " ", r->protocol, nullptr);
  }
  // mod_proxy has already put together the backend's URL.
  if (detail::starts_with(view(r->filename), "proxy:")) {
    r->filename = without_query(r->pool, r->filename);
  }
  return DECLINED;
}

}  // namespace tilegate::apache
