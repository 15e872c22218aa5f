// Follows a response on its way out, and tells the filter how the request ended.

#include <utility>

#include "host/settling.hpp"
#include "module.hpp"
#include "request_state.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::apache {
namespace {

ap_filter_rec_t* response_filter = nullptr;

bool is_cache_hit(request_rec* r, const RequestState& state) {
  const std::string_view declared = evaluate(r, section_settings(r).cache_hit);
  if (!declared.empty()) return declared != "0";
  return state.result.cache_hit || apr_table_get(r->subprocess_env, "cache-hit") != nullptr ||
         apr_table_get(r->subprocess_env, "cache-revalidate") != nullptr;
}

/// mod_proxy_http answers 503 by itself only if it cannot connect.
bool found_no_backend(const request_rec* handled, int status) {
  return handled != nullptr && status == HTTP_SERVICE_UNAVAILABLE &&
         detail::starts_with(view(handled->filename), "proxy:http") &&
         apr_table_get(handled->notes, "proxy-status") == nullptr;
}

void note_status(RequestState& state, int status) {
  state.result.status = status;
  state.result.work_began = !found_no_backend(state.handled, status);
}

void begin_response(request_rec* r, RequestState& state) {
  state.has_responded = true;
  note_status(state, r->status);
  state.result.cache_hit = is_cache_hit(r, state);
  if (host::settles_at_head(state.admission->decision(), state.result)) state.settle();
  put_headers(r, *state.admission);
  if (state.admission->is_preflight()) {
    ap_set_content_length(r, 0);
    apr_table_unset(r->headers_out, "Content-Encoding");
  }
}

void note_bucket(const apr_bucket* bucket, RequestState& state) {
  // This is how mod_proxy says that the backend has broken off.
  if (AP_BUCKET_IS_ERROR(bucket) &&
      static_cast<const ap_bucket_error*>(bucket->data)->status >= HTTP_INTERNAL_SERVER_ERROR) {
    state.result.failed = true;
    state.settle();
  }
  if (APR_BUCKET_IS_EOS(bucket) && std::exchange(state.holds_slot, false)) {
    const StopSignalsBlocked blocked;
    state.admission->release_slot();
  }
}

/// The filter's context is null until it has seen the head.
apr_status_t pass_response(ap_filter_t* filter, apr_bucket_brigade* brigade) noexcept {
  request_rec* const r = filter->r;
  RequestState& state = *RequestState::of(r);
  for (apr_bucket* next = APR_BRIGADE_FIRST(brigade); next != APR_BRIGADE_SENTINEL(brigade);) {
    apr_bucket* const bucket = std::exchange(next, APR_BUCKET_NEXT(next));
    if (APR_BUCKET_IS_METADATA(bucket)) {
      note_bucket(bucket, state);
    } else if (state.admission->is_preflight()) {
      apr_bucket_delete(bucket);
    }
  }
  if (std::exchange(filter->ctx, &state) == nullptr) {
    const int status = guarded(r->server, APR_EGENERAL, [&] {
      begin_response(r, state);
      return APR_SUCCESS;
    });
    if (status != APR_SUCCESS) return status;
  }
  return APR_BRIGADE_EMPTY(brigade) ? APR_SUCCESS : ap_pass_brigade(filter->next, brigade);
}

}  // namespace

void register_response_filter() noexcept {
  // After mod_headers, mod_expires and mod_cache, and just before the head is written.
  response_filter = ap_register_output_filter("TILEGATE", pass_response, nullptr,
                                              static_cast<ap_filter_type>(AP_FTYPE_PROTOCOL - 1));
}

void watch_response(request_rec* r) noexcept {
  if (RequestState::decided(r) == nullptr) return;
  ap_add_output_filter_handle(response_filter, nullptr, r, r->connection);
}

int respond(request_rec* r, int status, std::string_view type, std::string_view body) noexcept {
  // As for Apache's own errors: what was meant for the map, such as its encoding, does not apply.
  r->output_filters = r->proto_output_filters;
  r->content_encoding = nullptr;
  ap_run_insert_error_filter(r);
  r->status = status;
  r->status_line = nullptr;
  ap_set_content_type(r, type.empty() ? nullptr : copy(r->pool, type));
  ap_set_content_length(r, static_cast<apr_off_t>(body.size()));
  if (!body.empty()) ap_rwrite(body.data(), static_cast<int>(body.size()), r);
  return DONE;
}

int finish_request(request_rec* r) noexcept {
  RequestState* const state = RequestState::decided(r);
  if (state == nullptr) return DECLINED;
  note_status(*state, last_of(r)->status);
  const StopSignalsBlocked blocked;
  state->settle();
  state->admission->finish();
  publish_variables(last_of(r), *state);
  return DECLINED;
}

}  // namespace tilegate::apache
