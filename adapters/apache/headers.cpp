// Puts the admission's headers on the response, whoever made it.

#include <string>

#include "host/response_headers.hpp"
#include "module.hpp"

namespace tilegate::apache {
namespace {

/// Apache sends both of its tables.
struct ResponseHeaders {
  void add(std::string_view name, std::string_view value) const {
    apr_table_addn(r->headers_out, copy(r->pool, name), copy(r->pool, value));
  }

  void remove(std::string_view name) const {
    const char* const terminated = copy(r->pool, name);
    apr_table_unset(r->headers_out, terminated);
    apr_table_unset(r->err_headers_out, terminated);
  }

  std::string cache_control() const {
    std::string values;
    for (const apr_table_t* const table : {r->headers_out, r->err_headers_out}) {
      values.append(view(apr_table_getm(r->pool, table, "Cache-Control"))) += ',';
    }
    return values;
  }

  request_rec* r;
};

}  // namespace

void put_headers(request_rec* r, const http::Admission& admission) {
  admission.for_each_header([r](std::string_view name, std::string_view value) {
    host::merge_header(ResponseHeaders{r}, name, value);
  });
}

}  // namespace tilegate::apache
