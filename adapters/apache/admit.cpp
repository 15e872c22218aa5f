// Decides a request, and gets its slot. Apache runs these hooks again after each internal redirect.

#include <absl/container/inlined_vector.h>
#include <apr_portable.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "host/peer.hpp"
#include "module.hpp"
#include "request_state.hpp"
#include "tilegate/detail/hang_up.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::apache {
namespace {

using Fields = absl::InlinedVector<http::Field, 24>;

/// The request as the client sent it. Its headers are kept in `fields`.
http::Request client_request(request_rec* r, Fields& fields) {
  const apr_array_header_t* const table = apr_table_elts(r->headers_in);
  const auto* const entries = reinterpret_cast<const apr_table_entry_t*>(table->elts);
  for (int i = 0; i < table->nelts; ++i) {
    fields.push_back({view(entries[i].key), view(entries[i].val)});
  }

  // Not `unparsed_uri`, which DirectoryIndex and FallbackResource replace.
  std::string_view line = view(r->the_request);
  const SectionSettings& section = section_settings(r);
  http::Request request;
  request.method = detail::take_until(line, ' ');
  line = detail::trim(line);
  request.target = detail::take_until(line, ' ');
  request.headers = fields;
  request.peer = host::address_of(reinterpret_cast<const sockaddr*>(&r->useragent_addr->sa));
  request.consumer = evaluate(r, section.consumer);
  request.tier = evaluate(r, section.tier);
  request.session = evaluate(r, section.session);
  request.domain = evaluate(r, section.domain);
  return request;
}

bool client_disconnected(conn_rec* connection) noexcept {
  if (connection->aborted != 0 || StopSignalsBlocked::is_pending()) return true;
  if (connection->master != nullptr) return false;  // A stream of HTTP/2 has no socket of its own.
  apr_os_sock_t socket = -1;
  apr_os_sock_get(&socket, ap_get_conn_socket(connection));
  // To stop at once, a threaded MPM closes its workers' sockets.
  return socket < 0 || detail::has_hung_up(socket);
}

/// How many requests Apache can serve at a time.
std::size_t request_workers() noexcept {
  int processes = 1;
  int threads = 1;
  ap_mpm_query(AP_MPMQ_MAX_DAEMONS, &processes);
  ap_mpm_query(AP_MPMQ_MAX_THREADS, &threads);
  return static_cast<std::size_t>(processes) * static_cast<std::size_t>(std::max(threads, 1));
}

WaitOptions wait_options(request_rec* r, bool defer_slot) {
  static const std::size_t kWorkers = request_workers();  // Only children get here.
  return {kLongestWait, defer_slot, kWorkers,
          [connection = r->connection] { return client_disconnected(connection); }};
}

/// Lets `emplace` make an admission in its place. Moving one copies more than a kilobyte.
struct DeferredAdmit {
  operator http::Admission() const { return current_filter()->admit_or_wait(request, options); }

  const http::Request& request;
  const WaitOptions& options;
};

/// Returns `DECLINED` if Apache is to go on with the request.
int apply_admission(request_rec* r, RequestState& state) {
  const http::Admission& admission = *state.admission;
  publish_variables(r, state);
  if (admission.is_preflight() && !admission.answered()) return forward_preflight(r);
  if (!admission.answered()) return DECLINED;
  const char* type = nullptr;
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    if (name == "Content-Type") type = copy(r->pool, value);
  });
  return respond(r, admission.status(), view(type), admission.body());
}

int decide(request_rec* r) {
  RequestState& state = RequestState::make(r);
  Fields fields;
  http::Request request = client_request(r, fields);
  if (current_filter()->needs_body(request)) {
    if (const int status = read_body(r, state); status != OK) return status;
    request.body = state.body;
  }
  {
    const StopSignalsBlocked blocked;
    state.admission.emplace(DeferredAdmit{request, wait_options(r, true)});
  }
  return apply_admission(r, state);
}

/// Apache has already failed the request, and only fetches its ErrorDocument.
bool is_error_document(const request_rec* r) { return r->status >= HTTP_BAD_REQUEST; }

/// With `CacheQuickHandler On`, mod_cache would serve this response again before any other module
/// sees the request. Only then has it added its filter by now.
void keep_out_of_quick_cache(request_rec* r) {
  for (const ap_filter_t* each = r->output_filters; each != nullptr; each = each->next) {
    if (view(each->frec->name) == "cache_save") r->no_cache = 1;
  }
}

/// False for a file, and for a rewrite, which comes back here. The handler of a file is its type.
bool may_render(const request_rec* r) {
  const std::string_view handler = view(r->handler);
  if (handler.empty() || handler == "default-handler" || handler == "redirect-handler")
    return false;
  return handler.find('/') == handler.npos || detail::starts_with(handler, "proxy:") ||
         detail::starts_with(handler, "application/x-httpd-");
}

int wait_for_slot(request_rec* r, RequestState& state) {
  // The slot is taken once the body is in, so that a slow upload does not hold it.
  if (!state.has_read_body && ap_request_has_body(r) != 0) {
    if (const int status = read_body(r, state); status != OK) return status;
    replay_body(r, state);
  }
  {
    const StopSignalsBlocked blocked;
    *state.admission =
        http::Filter::wait_for_slot(*std::move(state.admission), wait_options(r, false));
  }
  state.holds_slot = !state.admission->answered();
  state.published_to = nullptr;
  return apply_admission(r, state);
}

}  // namespace

int admit_request(request_rec* r) noexcept {
  const SectionSettings& section = section_settings(r);
  const bool admits = section.enabled.value_or(false) && !section.serves_metrics.value_or(false);
  if (!admits || r->main != nullptr || is_error_document(r) || RequestState::of(r) != nullptr) {
    return DECLINED;
  }
  return guarded(r->server, HTTP_INTERNAL_SERVER_ERROR, [r] { return decide(r); });
}

int prepare_handler(request_rec* r) noexcept {
  // DirectoryIndex and FallbackResource move a request to another section after the fixups.
  if (const int status = admit_request(r); status != DECLINED) return status;
  RequestState* const state = RequestState::decided(r);
  if (state == nullptr) return DECLINED;
  if (!is_error_document(r)) state->handled = r;
  keep_out_of_quick_cache(r);
  replay_body(r, *state);
  const int status = apply_admission(r, *state);
  if (status == DECLINED) watch_response(r);
  return status;
}

int take_slot(request_rec* r) noexcept {
  RequestState* const state = RequestState::decided(r);
  if (state == nullptr || !state->admission->needs_slot() || !may_render(r)) return DECLINED;
  return guarded(r->server, HTTP_INTERNAL_SERVER_ERROR, [&] { return wait_for_slot(r, *state); });
}

}  // namespace tilegate::apache
