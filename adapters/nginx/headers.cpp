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

void add_field(ngx_http_request_t* r, std::string_view name, std::string_view value) {
  const ngx_str_t kept = copy(r->pool, value);
  auto* const field = new (allocated(ngx_list_push(&r->headers_out.headers))) ngx_table_elt_t();
  field->hash = 1;
  field->key = borrow(name);
  field->value = kept;
}

void remove_fields(ngx_http_request_t* r, std::string_view name) {
  for_each_field(r->headers_out.headers, [&](ngx_table_elt_t& field) {
    if (is_named(field, name)) field.hash = 0;
  });
}

/// The response's Cache-Control with `private` added and the directives for shared caches removed.
std::string private_cache_control(ngx_http_request_t* r) {
  std::string merged = "private";
  for_each_field(r->headers_out.headers, [&](const ngx_table_elt_t& field) {
    if (is_named(field, "Cache-Control"))
      host::append_private_directives(merged, view(field.value));
  });
  return merged;
}

/// Whether the response has a header that one of ours may have to replace. Most have none.
bool has_rival(ngx_http_request_t* r) {
  bool found = false;
  for_each_field(r->headers_out.headers, [&](const ngx_table_elt_t& field) {
    found = found || !(is_named(field, "ETag") || is_named(field, "Accept-Ranges"));
  });
  return found;
}

void set_field(ngx_http_request_t* r, std::string_view name, std::string_view value) {
  if (name == "Content-Type") return;  // nginx has it in a field of its own.
  std::string merged;
  if (name == "Cache-Control") {
    if (value == "private") value = merged = private_cache_control(r);
    for (const char* const rival : host::kCdnCacheHeaders) remove_fields(r, rival);
  }
  if (!host::is_list_header(name)) remove_fields(r, name);
  add_field(r, name, value);
}

ngx_int_t filter_headers(ngx_http_request_t* r) noexcept {
  RequestState* const state = r == r->main ? RequestState::of(r) : nullptr;
  if (state == nullptr || !state->admission) return next_header_filter(r);
  http::Admission* const admission = &*state->admission;
  const bool done = guarded(r->connection->log, false, [&] {
    settle_at_head(r, *admission);
    release_unused_slot(r, *state);
    if (admission->is_preflight()) drop_response_body(r);
    const auto put = admission->answered() || has_rival(r) ? set_field : add_field;
    admission->for_each_header(
        [&](std::string_view name, std::string_view value) { put(r, name, value); });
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
