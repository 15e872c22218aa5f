// The phase handler. nginx calls it again after each wait and each internal redirect.

#include <utility>

#include "module.hpp"
#include "request.hpp"
#include "request_state.hpp"

namespace tilegate::nginx {
namespace {

/// Lets `emplace` make an admission in its place. Moving one copies more than a kilobyte.
struct DeferredAdmit {
  // The options keep it from blocking if a reload has just turned waiting on.
  operator http::Admission() const { return filter.admit_or_wait(request, {0, true}); }

  const http::Filter& filter;
  const http::Request& request;
};

void resume_with_body(ngx_http_request_t* r) noexcept {
  r->write_event_handler = ngx_http_core_run_phases;
  ngx_http_core_run_phases(r);
}

ngx_int_t read_body(ngx_http_request_t* r) {
  const ngx_int_t status = ngx_http_read_client_request_body(r, resume_with_body);
  if (status >= NGX_HTTP_SPECIAL_RESPONSE) return status;
  ngx_http_finalize_request(r, NGX_DONE);  // Drops the reference that reading took.
  return NGX_DONE;
}

/// The slot is taken once the body is in, so that a slow upload does not hold it.
ngx_int_t prepare_for_slot(ngx_http_request_t* r, RequestState& state) {
  if (r->content_handler == nullptr) return NGX_DECLINED;
  const bool has_body = r->headers_in.content_length_n >= 0 || r->headers_in.chunked;
  if (has_body && !std::exchange(state.asked_for_body, true)) return read_body(r);
  take_slot_before_upstream(r, state);
  return NGX_DECLINED;
}

ngx_int_t apply_admission(ngx_http_request_t* r, RequestState& state) {
  const http::Admission& admission = *state.admission;
  if (admission.answered()) {
    send_answer(r, admission);
    return NGX_DONE;
  }
  if (admission.is_preflight()) return forward_preflight(r);
  return admission.needs_slot() ? prepare_for_slot(r, state) : NGX_DECLINED;
}

ngx_int_t advance(ngx_http_request_t* r, RequestState& state) {
  state.end_wait();
  if (state.admission) return apply_admission(r, state);
  const http::Filter& filter = filter_of(r);
  ClientRequest request(r);
  if (filter.needs_body(request.get())) {
    if (!std::exchange(state.asked_for_body, true)) return read_body(r);
    if (r->request_body != nullptr) request.add_body(*r->request_body);
  }
  if (!filter.gate().store().may_wait() && !filter.waiting_enabled()) {
    state.admission.emplace(DeferredAdmit{filter, request.get()});
    return apply_admission(r, state);
  }
  const bool waits = state.wait(r, ngx_http_core_run_phases, [&](auto done) {
    return filter.admit_or_wait(request.get(), {kLongestWait, true}, std::move(done));
  });
  return waits ? NGX_AGAIN : apply_admission(r, state);
}

}  // namespace

void send_answer(ngx_http_request_t* r, const http::Admission& admission) {
  ngx_str_t type = {};
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    if (name == "Content-Type") type = copy(r->pool, value);
  });
  ngx_http_finalize_request(r, respond(r, admission.status(), view(type), admission.body()));
}

ngx_int_t admit_request(ngx_http_request_t* r) noexcept {
  if (r != r->main) return NGX_DECLINED;
  // With `err_status`, nginx has already failed the request and only fetches its `error_page`.
  const bool admits = location_settings(r).enabled == 1 && r->err_status < NGX_HTTP_BAD_REQUEST;
  if (!admits && !r->internal) return NGX_DECLINED;
  return guarded<ngx_int_t>(r->connection->log, NGX_HTTP_INTERNAL_SERVER_ERROR, [&]() -> ngx_int_t {
    RequestState* const known = RequestState::of(r);
    if (admits) return advance(r, known != nullptr ? *known : make_in_pool<RequestState>(r->pool));
    // An admitted request may be redirected to its renderer, whatever that location says.
    const bool needs_slot = known != nullptr && known->admission && known->admission->needs_slot();
    return needs_slot ? prepare_for_slot(r, *known) : NGX_DECLINED;
  });
}

}  // namespace tilegate::nginx
