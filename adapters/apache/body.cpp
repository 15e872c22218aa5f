// A body can be read only once, so what the module has read is handed on by an input filter.

#include <cstddef>

#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::apache {
namespace {

ap_filter_rec_t* body_filter = nullptr;

apr_status_t supply_body(ap_filter_t* filter, apr_bucket_brigade* out, ap_input_mode_t mode,
                         apr_read_type_e block, apr_off_t wanted) noexcept {
  auto& state = *static_cast<RequestState*>(filter->ctx);
  std::string_view part = std::string_view(state.body).substr(state.replayed);
  if (part.empty() && !state.has_whole_body) {
    return ap_get_brigade(filter->next, out, mode, block, wanted);
  }
  if (mode == AP_MODE_GETLINE) {
    if (const std::size_t end = part.find('\n'); end != part.npos) part = part.substr(0, end + 1);
  } else if (mode != AP_MODE_EXHAUSTIVE) {
    part = part.substr(0, static_cast<std::size_t>(wanted));
  }

  apr_bucket_alloc_t* const allocator = filter->c->bucket_alloc;
  if (!part.empty()) {
    apr_bucket* const data = apr_bucket_heap_create(part.data(), part.size(), nullptr, allocator);
    APR_BRIGADE_INSERT_TAIL(out, data);
  }
  if (state.has_whole_body && state.replayed + part.size() == state.body.size()) {
    apr_bucket* const end = apr_bucket_eos_create(allocator);
    APR_BRIGADE_INSERT_TAIL(out, end);
  }
  if (mode != AP_MODE_SPECULATIVE) state.replayed += part.size();
  return APR_SUCCESS;
}

apr_status_t append_buckets(apr_bucket_brigade* brigade, RequestState& state) {
  for (apr_bucket* each = APR_BRIGADE_FIRST(brigade); each != APR_BRIGADE_SENTINEL(brigade);
       each = APR_BUCKET_NEXT(each)) {
    if (APR_BUCKET_IS_EOS(each)) state.has_whole_body = true;
    if (APR_BUCKET_IS_METADATA(each)) continue;
    const char* data = nullptr;
    apr_size_t size = 0;
    const apr_status_t status = apr_bucket_read(each, &data, &size, APR_BLOCK_READ);
    if (status != APR_SUCCESS) return status;
    state.body.append(data, size);
  }
  return apr_brigade_cleanup(brigade);
}

}  // namespace

void register_body_filter() noexcept {
  // Next to the protocol's filters, from which `read_body` reads.
  body_filter = ap_register_input_filter("TILEGATE_BODY", supply_body, nullptr,
                                         static_cast<ap_filter_type>(AP_FTYPE_PROTOCOL - 1));
}

int read_body(request_rec* r, RequestState& state) {
  constexpr apr_off_t kPartSize = 65'536;
  const std::size_t limit = http::FilterOptions().max_body_size;
  state.has_read_body = true;
  apr_bucket_brigade* const brigade = apr_brigade_create(r->pool, r->connection->bucket_alloc);
  while (!state.has_whole_body && state.body.size() <= limit) {
    apr_status_t status = ap_get_brigade(r->proto_input_filters, brigade, AP_MODE_READBYTES,
                                         APR_BLOCK_READ, kPartSize);
    if (status == APR_SUCCESS) status = append_buckets(brigade, state);
    if (status != APR_SUCCESS) return ap_map_http_request_error(status, HTTP_BAD_REQUEST);
  }
  return OK;
}

void replay_body(request_rec* r, RequestState& state) noexcept {
  if (state.has_read_body) ap_add_input_filter_handle(body_filter, &state, r, r->connection);
}

}  // namespace tilegate::apache
