#pragma once

// The module's settings, and the hooks that module.cpp hands to Apache.

#include <optional>

#include "apache.hpp"
#include "host/settings.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::apache {

struct RequestState;

/// The directives that hold for the whole server. Paths are absolute, or empty if they are not set.
struct ServerSettings : host::Settings {
  ServerSettings() { store.clear(); }  // It must be named.

  bool is_used = false;  ///< Some section charges requests or serves the metrics.
};

struct SectionSettings {
  std::optional<bool> enabled;
  std::optional<bool> serves_metrics;
  const ap_expr_info_t* consumer = nullptr;
  const ap_expr_info_t* tier = nullptr;
  const ap_expr_info_t* session = nullptr;
  const ap_expr_info_t* domain = nullptr;
  const ap_expr_info_t* cache_hit = nullptr;
};

// directives.cpp
const command_rec* directives() noexcept;
/// Only the parent changes them, while it reads the configuration.
ServerSettings& server_settings() noexcept;
void* create_section_settings(apr_pool_t* pool, char* path) noexcept;
void* merge_section_settings(apr_pool_t* pool, void* outer, void* inner) noexcept;
const SectionSettings& section_settings(const request_rec* r) noexcept;
/// Empty if there is no expression. Throws if it fails.
std::string_view evaluate(request_rec* r, const ap_expr_info_t* expression);

// lifecycle.cpp
int forget_settings(apr_pool_t* configuration, apr_pool_t* log, apr_pool_t* scratch) noexcept;
int check_settings(apr_pool_t* configuration, apr_pool_t* log, apr_pool_t* scratch,
                   server_rec* server) noexcept;
int open_filter(apr_pool_t* configuration, apr_pool_t* log, apr_pool_t* scratch,
                server_rec* server) noexcept;
void start_child(apr_pool_t* child, server_rec* server) noexcept;
/// Null unless the configuration has a policy.
http::Filter* current_filter() noexcept;

// admit.cpp
int admit_request(request_rec* r) noexcept;
int prepare_handler(request_rec* r) noexcept;
int take_slot(request_rec* r) noexcept;

// body.cpp
void register_body_filter() noexcept;
/// Reads the body into `state`, up to just past the filter's limit. Returns `OK` or an HTTP error.
int read_body(request_rec* r, RequestState& state);
/// Lets the handler read what `read_body` has taken.
void replay_body(request_rec* r, RequestState& state) noexcept;

// preflight.cpp
/// Takes the query off a preflight and returns `DECLINED`, or answers it if that is not safe.
int forward_preflight(request_rec* r) noexcept;

// mod_tile.cpp
int postpone_rendering(request_rec* r) noexcept;
int render_tile(request_rec* r) noexcept;

// response.cpp
void register_response_filter() noexcept;
/// Has the response get its headers, settle the charge and free the slot as it passes.
void watch_response(request_rec* r) noexcept;
/// Sends a response of the module's own, and returns `DONE`.
int respond(request_rec* r, int status, std::string_view type, std::string_view body) noexcept;
int finish_request(request_rec* r) noexcept;

// headers.cpp
void put_headers(request_rec* r, const http::Admission& admission);

// metrics.cpp
int serve_metrics(request_rec* r) noexcept;

// variables.cpp
/// Sets the `tilegate_` environment variables, unless `r` has their present values.
void publish_variables(request_rec* r, RequestState& state) noexcept;

}  // namespace tilegate::apache
