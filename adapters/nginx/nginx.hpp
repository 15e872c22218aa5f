#pragma once

// nginx's headers, and what C++ needs to live among them.

extern "C" {
#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>
#include <ngx_thread_pool.h>
}

#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>

namespace tilegate::nginx {

inline std::string_view view(const ngx_str_t& text) {
  return {reinterpret_cast<const char*>(text.data), text.len};
}

/// For text that outlives its use, and that nginx only reads.
inline ngx_str_t borrow(std::string_view text) noexcept {
  return {text.size(), reinterpret_cast<u_char*>(const_cast<char*>(text.data()))};
}

/// Turns nginx's null for "no memory" into an exception.
template <typename T>
T* allocated(T* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

inline ngx_str_t copy(ngx_pool_t* pool, std::string_view text) {
  void* const memory = allocated(ngx_pnalloc(pool, text.size()));
  return {text.copy(static_cast<char*>(memory), text.size()), static_cast<u_char*>(memory)};
}

inline void report(ngx_uint_t level, ngx_log_t* log, std::string_view message) {
  ngx_log_error(level, log, 0, "tilegate: %*s", message.size(), message.data());
}

/// Returns what `work` does, or `failure` if it throws. Whatever nginx calls runs inside this or
/// cannot throw.
template <typename Value, typename Work>
Value guarded(ngx_log_t* log, Value failure, Work work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    report(NGX_LOG_EMERG, log, error.what());
    return failure;
  }
}

template <typename Settings>
void* create_settings(ngx_conf_t* cf) noexcept {
  static_assert(std::is_trivially_destructible_v<Settings>);
  void* const memory = ngx_palloc(cf->pool, sizeof(Settings));
  return memory != nullptr ? new (memory) Settings : nullptr;
}

template <typename T>
void destroy_in_pool(void* object) noexcept {
  static_cast<T*>(object)->~T();
}

/// Makes an object that is destroyed with the pool.
template <typename T>
T& make_in_pool(ngx_pool_t* pool) {
  std::size_t room = sizeof(T) + alignof(T);
  ngx_pool_cleanup_t* const cleanup = allocated(ngx_pool_cleanup_add(pool, room));
  T* const object = new (std::align(alignof(T), sizeof(T), cleanup->data, room)) T;
  cleanup->handler = destroy_in_pool<T>;
  return *object;
}

/// The last `T` that `make_in_pool` made, or null.
template <typename T>
T* find_in_pool(const ngx_pool_t* pool) {
  for (ngx_pool_cleanup_t* cleanup = pool->cleanup; cleanup != nullptr; cleanup = cleanup->next) {
    if (cleanup->handler == destroy_in_pool<T>) return static_cast<T*>(cleanup->data);
  }
  return nullptr;
}

/// Calls `visit` with each header of a list that has not been removed.
template <typename Visit>
void for_each_field(ngx_list_t& headers, Visit visit) {
  for (ngx_list_part_t* part = &headers.part; part != nullptr; part = part->next) {
    auto* const fields = static_cast<ngx_table_elt_t*>(part->elts);
    for (ngx_uint_t i = 0; i < part->nelts; ++i) {
      if (fields[i].hash != 0) visit(fields[i]);
    }
  }
}

/// A directive's value for this request; empty if the directive is absent.
inline std::string_view evaluate(ngx_http_request_t* r, ngx_http_complex_value_t* expression) {
  ngx_str_t value = {};
  if (expression != nullptr && ngx_http_complex_value(r, expression, &value) != NGX_OK) {
    throw std::bad_alloc();
  }
  return view(value);
}

/// Sends a whole response. The texts must last as long as the request.
inline ngx_int_t respond(ngx_http_request_t* r, int status, std::string_view type,
                         std::string_view body) {
  ngx_str_t content_type = borrow(type);
  ngx_http_complex_value_t content = {};
  content.value = borrow(body);
  r->err_status = 0;  // That of an `error_page` would replace ours.
  return ngx_http_send_response(r, static_cast<ngx_uint_t>(status), &content_type, &content);
}

}  // namespace tilegate::nginx
