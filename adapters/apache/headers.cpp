// Puts the admission's headers on the response, whoever made it.

#include <string>

#include "host/response_headers.hpp"
#include "module.hpp"

namespace tilegate::apache {
namespace {

/// Apache sends both of its tables.
void remove_header(request_rec* r, const char* name) {
  apr_table_unset(r->headers_out, name);
  apr_table_unset(r->err_headers_out, name);
}

/// The response's Cache-Control with `private` added and the directives for shared caches removed.
std::string private_cache_control(request_rec* r) {
  std::string merged = "private";
  for (const apr_table_t* const table : {r->headers_out, r->err_headers_out}) {
    host::append_private_directives(merged, view(apr_table_getm(r->pool, table, "Cache-Control")));
  }
  return merged;
}

void put_header(request_rec* r, std::string_view name, std::string_view value) {
  if (name == "Content-Type") return;  // Apache has it in a field of its own.
  std::string merged;
  if (name == "Cache-Control") {
    if (value == "private") value = merged = private_cache_control(r);
    for (const char* const rival : host::kCdnCacheHeaders) remove_header(r, rival);
  }
  const char* const kept_name = copy(r->pool, name);
  if (!host::is_list_header(name)) remove_header(r, kept_name);
  apr_table_addn(r->headers_out, kept_name, copy(r->pool, value));
}

}  // namespace

void put_headers(request_rec* r, const http::Admission& admission) {
  admission.for_each_header(
      [r](std::string_view name, std::string_view value) { put_header(r, name, value); });
}

}  // namespace tilegate::apache
