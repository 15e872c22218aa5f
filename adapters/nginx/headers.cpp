// Puts the admission's headers on the response, whoever made it.

#include <string>

#include "host/response_headers.hpp"
#include "module.hpp"
#include "request_state.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::nginx {
namespace {

ngx_http_output_header_filter_pt next_header_filter = nullptr;

bool is_named(const ngx_table_elt_t& field, std::string_view name) {
  return detail::equals_ignoring_case(view(field.key), name);
}

struct ResponseHeaders {
  void add(std::string_view name, std::string_view value) const {
    const ngx_str_t kept = copy(r->pool, value);
    auto* const field = new (allocated(ngx_list_push(&r->headers_out.headers))) ngx_table_elt_t();
    field->hash = 1;
    field->key = borrow(name);
    field->value = kept;
  }

  void remove(std::string_view name) const {
    for_each_field(r->headers_out.headers, [&](ngx_table_elt_t& field) {
      if (is_named(field, name)) field.hash = 0;
    });
  }

  std::string cache_control() const {
    std::string values;
    for_each_field(r->headers_out.headers, [&](const ngx_table_elt_t& field) {
      if (is_named(field, "Cache-Control")) values.append(view(field.value)) += ',';
    });
    return values;
  }

  ngx_http_request_t* r;
};

/// Whether the response has a header that one of ours may have to replace. Most have none.
bool has_rival(ngx_http_request_t* r) {
  bool found = false;
  for_each_field(r->headers_out.headers, [&](const ngx_table_elt_t& field) {
    found = found || !(is_named(field, "ETag") || is_named(field, "Accept-Ranges"));
  });
  return found;
}

ngx_int_t filter_headers(ngx_http_request_t* r) noexcept {
  RequestState* const state = r == r->main ? RequestState::of(r) : nullptr;
  if (state == nullptr || !state->admission) return next_header_filter(r);
  http::Admission* const admission = &*state->admission;
  const bool done = guarded(r->connection->log, false, [&] {
    settle_at_head(r, *admission);
    release_unused_slot(r, *state);
    if (admission->is_preflight()) drop_response_body(r);
    const ResponseHeaders response = {r};
    const bool merges = admission->answered() || has_rival(r);
    admission->for_each_header([&](std::string_view name, std::string_view value) {
      merges ? host::merge_header(response, name, value) : response.add(name, value);
    });
    return true;
  });
  return done ? next_header_filter(r) : NGX_ERROR;
}

}  // namespace

void install_header_filter() noexcept {
  next_header_filter = ngx_http_top_header_filter;
  ngx_http_top_header_filter = filter_headers;
}

}  // namespace tilegate::nginx
