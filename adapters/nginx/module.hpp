#pragma once

// The module's state, and the hooks that module.cpp hands to nginx.

#include <optional>

#include "nginx.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::nginx {

class RequestState;

extern ngx_module_t http_module;

/// The directives of the `http` block. A path's `data` is null if it is not set.
struct MainSettings {
  ngx_str_t policy = {};
  ngx_str_t store = {};
  ngx_str_t audit = {};
  ngx_str_t metrics_file = {};
  ngx_flag_t watch_policy = NGX_CONF_UNSET;
  ngx_thread_pool_t* scrape_threads = nullptr;  ///< Set if some location serves metrics.
  /// Opened by the master and inherited by its workers. The cycle's pool owns it.
  std::optional<http::Filter>* filter = nullptr;
};

struct LocationSettings {
  ngx_flag_t enabled = NGX_CONF_UNSET;
  bool serves_metrics = false;
  ngx_http_complex_value_t* consumer = nullptr;
  ngx_http_complex_value_t* tier = nullptr;
  ngx_http_complex_value_t* session = nullptr;
  ngx_http_complex_value_t* domain = nullptr;
  ngx_http_complex_value_t* cache_hit = nullptr;
};

inline MainSettings& main_settings(const ngx_http_request_t* r) {
  return *static_cast<MainSettings*>(r->main_conf[http_module.ctx_index]);
}

inline LocationSettings& location_settings(const ngx_http_request_t* r) {
  return *static_cast<LocationSettings*>(r->loc_conf[http_module.ctx_index]);
}

inline http::Filter& filter_of(const ngx_http_request_t* r) { return **main_settings(r).filter; }

// directives.cpp
ngx_command_t* directives() noexcept;
char* merge_location_settings(ngx_conf_t* cf, void* outer, void* inner) noexcept;
char* configuration_error() noexcept;

// lifecycle.cpp
char* open_filter(ngx_cycle_t* cycle, void* unused) noexcept;
ngx_int_t start_worker(ngx_cycle_t* cycle) noexcept;
void stop_worker(ngx_cycle_t* cycle) noexcept;

// admit.cpp
ngx_int_t admit_request(ngx_http_request_t* r) noexcept;
/// Sends the filter's own response, and ends the request.
void send_answer(ngx_http_request_t* r, const http::Admission& admission);

// slots.cpp
/// Has the location's content handler wait for a slot, if it turns to an upstream server.
void take_slot_before_upstream(ngx_http_request_t* r, RequestState& state) noexcept;
/// For a header filter. A response may come from the cache after all.
void release_unused_slot(ngx_http_request_t* r, RequestState& state) noexcept;

// cache_lookup.cpp
/// For a request whose upstream has been made and not started. Reads from the cache's disk.
bool is_in_cache(ngx_http_request_t* r);

// preflight.cpp
/// Takes the query off a preflight and lets it go on, or answers it if that is not safe.
ngx_int_t forward_preflight(ngx_http_request_t* r);
/// For a header filter.
void drop_response_body(ngx_http_request_t* r) noexcept;

// settle.cpp
/// Settles if the response's head shows a failure or a cache hit, so that its headers can.
void settle_at_head(ngx_http_request_t* r, http::Admission& admission);
ngx_int_t settle_at_end(ngx_http_request_t* r) noexcept;

// headers.cpp
void install_header_filter() noexcept;

// metrics.cpp
ngx_int_t serve_metrics(ngx_http_request_t* r) noexcept;

// variables.cpp
ngx_int_t add_variables(ngx_conf_t* cf) noexcept;

}  // namespace tilegate::nginx
