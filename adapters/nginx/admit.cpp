// The phase handler. nginx calls it again after each wait and each internal redirect.

#include <utility>

#include "async_task.hpp"
#include "module.hpp"
#include "request.hpp"

namespace tilegate::nginx {
namespace {

struct RemoteCharge : AsyncTask {
  std::optional<http::Admission> admission;
};

/// How far a request has come. It is found through the request's pool, since an internal redirect
/// clears a module's context.
struct RequestState {
  bool asked_for_body = false;
  std::shared_ptr<RemoteCharge> remote;
  std::optional<http::Admission> admission;
};

/// Lets `emplace` make an admission in its place. Moving one copies more than a kilobyte.
struct DeferredAdmit {
  operator http::Admission() const { return filter.admit(request); }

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

ngx_int_t apply_admission(ngx_http_request_t* r, const http::Admission& admission) {
  if (!admission.answered()) return admission.is_preflight() ? forward_preflight(r) : NGX_DECLINED;
  ngx_str_t type = {};
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    if (name == "Content-Type") type = copy(r->pool, value);
  });
  ngx_http_finalize_request(r, respond(r, admission.status(), view(type), admission.body()));
  return NGX_DONE;
}

ngx_int_t advance(ngx_http_request_t* r, RequestState& state) {
  if (!state.admission && !state.remote) {
    const http::Filter& filter = filter_of(r);
    ClientRequest request(r);
    if (filter.needs_body(request.get())) {
      if (!std::exchange(state.asked_for_body, true)) return read_body(r);
      if (r->request_body != nullptr) request.add_body(*r->request_body);
    }
    if (!filter.gate().store().may_wait()) {
      return apply_admission(r, state.admission.emplace(DeferredAdmit{filter, request.get()}));
    }
    const auto remote = std::make_shared<RemoteCharge>();
    filter.admit(request.get(), [remote](http::Admission admission) {
      remote->admission = std::move(admission);
      remote->finish();
    });
    const bool waits = remote->suspend(r, ngx_http_core_run_phases);
    state.remote = remote;
    if (waits) return NGX_AGAIN;
  }
  if (!state.admission) state.admission = std::move(state.remote->admission);
  return apply_admission(r, *state.admission);
}

}  // namespace

ngx_int_t admit_request(ngx_http_request_t* r) noexcept {
  // With `err_status`, nginx has already failed the request and only fetches its `error_page`.
  if (r != r->main || location_settings(r).enabled != 1 || r->err_status >= NGX_HTTP_BAD_REQUEST) {
    return NGX_DECLINED;
  }
  return guarded<ngx_int_t>(r->connection->log, NGX_HTTP_INTERNAL_SERVER_ERROR, [&] {
    auto* const known = find_in_pool<RequestState>(r->pool);
    return advance(r, known != nullptr ? *known : make_in_pool<RequestState>(r->pool));
  });
}

http::Admission* admission_of(const ngx_http_request_t* r) noexcept {
  auto* const state = find_in_pool<RequestState>(r->main->pool);
  return state != nullptr && state->admission ? &*state->admission : nullptr;
}

}  // namespace tilegate::nginx
