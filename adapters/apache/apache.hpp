#pragma once

// Apache's headers, and what C++ needs to live among them.

// clang-format off: the others need httpd.h first.
#include <httpd.h>
// clang-format on
#include <ap_expr.h>
#include <ap_mpm.h>
#include <apr_strings.h>
#include <http_config.h>
#include <http_connection.h>
#include <http_core.h>
#include <http_log.h>
#include <http_main.h>
#include <http_protocol.h>
#include <http_request.h>
#include <util_filter.h>

#include <cstddef>
#include <exception>
#include <string_view>

// In C++, APR finds a member's offset through a null pointer, which is undefined.
#undef APR_OFFSETOF
#define APR_OFFSETOF offsetof

// Not `module`, which clang takes for the keyword of C++20.
extern "C" module_struct tilegate_module;

namespace tilegate::apache {

/// Null is empty.
inline std::string_view view(const char* text) noexcept { return text != nullptr ? text : ""; }

/// Apache aborts if a pool runs out of memory, so this cannot fail.
inline char* copy(apr_pool_t* pool, std::string_view text) noexcept {
  return apr_pstrmemdup(pool, text.empty() ? "" : text.data(), text.size());
}

/// An internal redirect makes a new record. These find the client's own, and the latest.
inline request_rec* first_of(request_rec* r) noexcept {
  while (r->prev != nullptr) r = r->prev;
  return r;
}

inline request_rec* last_of(request_rec* r) noexcept {
  while (r->next != nullptr) r = r->next;
  return r;
}

/// Without a server, it writes to standard error.
inline void report(int level, const server_rec* server, std::string_view message) noexcept {
  ap_log_error_(__FILE__, __LINE__, tilegate_module.module_index, level, 0, server,
                "tilegate: %.*s", static_cast<int>(message.size()), message.data());
}

/// Returns what `work` does, or `failure` if it throws. Whatever Apache calls runs inside this or
/// cannot throw.
template <typename Work>
int guarded(const server_rec* server, int failure, Work work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    report(APLOG_CRIT, server, error.what());
    return failure;
  }
}

}  // namespace tilegate::apache
