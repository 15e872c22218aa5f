// Takes a slot just before nginx turns to an upstream server, and frees it when that has finished.
//
// nginx has no phase for this: a content handler such as `proxy_pass` looks into the cache and
// connects in one step. But it leaves that step undone while `r->aio` is set. So the handler runs
// with that flag, and the step is started from here once the request has its slot.

#include <utility>

#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::nginx {
namespace {

/// nginx calls this after a miss in its cache, and then connects.
ngx_int_t on_upstream_start(ngx_http_request_t* r) noexcept {
  RequestState& state = *RequestState::of(r);
  state.upstream_is_running = true;
  // As `proxy_ignore_client_abort` does. The renderer goes on even if the client hangs up.
  r->read_event_handler = ngx_http_block_reading;
  r->write_event_handler = ngx_http_request_empty_handler;
  return state.create_request(r);
}

void on_upstream_end(ngx_http_request_t* r, ngx_int_t status) noexcept {
  RequestState& state = *RequestState::of(r);
  state.upstream_is_running = false;
  if (state.admission) state.admission->release_slot();
  state.finalize_request(r, status);
}

void resume_with_slot(ngx_http_request_t* r) noexcept {
  RequestState& state = *RequestState::of(r);
  state.end_wait();
  r->write_event_handler = ngx_http_request_empty_handler;
  if (!state.admission->answered()) {
    state.create_request = std::exchange(r->upstream->create_request, on_upstream_start);
    state.finalize_request = std::exchange(r->upstream->finalize_request, on_upstream_end);
    return ngx_http_upstream_init(r);
  }
  r->upstream = nullptr;
  const bool sent = guarded(r->connection->log, false, [&] {
    send_answer(r, *state.admission);
    return true;
  });
  if (!sent) ngx_http_finalize_request(r, NGX_HTTP_INTERNAL_SERVER_ERROR);
}

void start_upstream(ngx_http_request_t* r, RequestState& state) {
  if (is_in_cache(r)) return ngx_http_upstream_init(r);
  const bool waits = state.wait(r, resume_with_slot, [&](auto done) {
    return http::Filter::wait_for_slot(*std::move(state.admission), {}, std::move(done));
  });
  if (!waits) resume_with_slot(r);
}

void stop_holding_back(ngx_http_request_t* r, RequestState& state) {
  if (std::exchange(state.holds_upstream_back, false)) r->aio = 0;
}

ngx_int_t run_content_handler(ngx_http_request_t* r) noexcept {
  RequestState& state = *RequestState::of(r);
  const ngx_http_upstream_t* const earlier = r->upstream;
  state.holds_upstream_back = true;
  r->aio = 1;
  const ngx_int_t status = state.content_handler(r);
  const bool is_held = state.holds_upstream_back && status == NGX_DONE && r->upstream != earlier;
  stop_holding_back(r, state);
  if (!is_held) return status;
  const bool started = guarded(r->connection->log, false, [&] {
    start_upstream(r, state);
    return true;
  });
  if (!started) ngx_http_finalize_request(r, NGX_HTTP_INTERNAL_SERVER_ERROR);
  return NGX_DONE;
}

}  // namespace

void take_slot_before_upstream(ngx_http_request_t* r, RequestState& state) noexcept {
  if (r->content_handler == run_content_handler) return;
  state.content_handler = std::exchange(r->content_handler, run_content_handler);
}

void release_unused_slot(ngx_http_request_t* r, RequestState& state) noexcept {
  stop_holding_back(r, state);  // A handler without an upstream needs the flag clear to send.
  if (!state.upstream_is_running) state.admission->release_slot();
}

}  // namespace tilegate::nginx
