// Tells the filter how a request ended.

#include <algorithm>

#include "host/settling.hpp"
#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::nginx {
namespace {

bool is_cache_hit(ngx_http_request_t* r) {
  const std::string_view declared = evaluate(r, location_settings(r).cache_hit);
  if (!declared.empty()) return declared != "0";
  if (r->upstream == nullptr) return false;
  const unsigned status = r->upstream->cache_status;
  return status == NGX_HTTP_CACHE_HIT || status == NGX_HTTP_CACHE_STALE ||
         status == NGX_HTTP_CACHE_UPDATING || status == NGX_HTTP_CACHE_REVALIDATED;
}

/// False only if nginx tried upstream servers and reached none.
bool work_began(const ngx_http_request_t* r) {
  if (r->upstream_states == nullptr) return true;
  const auto* const tries = static_cast<ngx_http_upstream_state_t*>(r->upstream_states->elts);
  return std::any_of(tries, tries + r->upstream_states->nelts, [](const auto& attempt) {
    return attempt.bytes_sent > 0 || attempt.bytes_received > 0;
  });
}

/// Whether a buffered upstream broke off after a good status had gone to the client.
bool was_cut_short(const ngx_http_request_t* r) {
  const ngx_event_pipe_t* const pipe = r->upstream != nullptr ? r->upstream->pipe : nullptr;
  if (pipe == nullptr || pipe->upstream_done || pipe->downstream_error) return false;
  return pipe->upstream_error || (pipe->upstream_eof && pipe->length != -1);
}

Result result_of(const ngx_http_request_t* r) {
  Result result;
  result.status = static_cast<int>(r->headers_out.status);
  result.work_began = work_began(r);
  return result;
}

}  // namespace

void settle_at_head(ngx_http_request_t* r, http::Admission& admission) {
  Result result = result_of(r);
  result.cache_hit = is_cache_hit(r);
  if (host::settles_at_head(admission.decision(), result)) admission.settle(result);
}

ngx_int_t settle_at_end(ngx_http_request_t* r) noexcept {
  RequestState* const state = r == r->main ? RequestState::of(r) : nullptr;
  if (state == nullptr) return NGX_OK;
  state->abandon_wait();
  if (state->admission) {
    Result result = result_of(r);
    result.failed = was_cut_short(r);
    state->admission->settle(result);
  }
  return NGX_OK;
}

}  // namespace tilegate::nginx
