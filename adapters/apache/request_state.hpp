#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <string>

#include "apache.hpp"
#include "stop_signals.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::apache {

/// How far a client's request has come, through all its internal redirects.
struct RequestState {
  /// Null for a subrequest, and if the module has not seen the request.
  static RequestState* of(request_rec* r) noexcept {
    if (r->main != nullptr) return nullptr;
    return static_cast<RequestState*>(slot_of(r));
  }

  /// Null too until the request has been decided.
  static RequestState* decided(request_rec* r) noexcept {
    RequestState* const state = of(r);
    return state != nullptr && state->admission ? state : nullptr;
  }

  /// It lasts as long as the request's pool.
  static RequestState& make(request_rec* r) noexcept {
    static_assert(alignof(RequestState) <= APR_ALIGN_DEFAULT(1));
    auto* const state = new (apr_palloc(r->pool, sizeof(RequestState))) RequestState;
    slot_of(r) = state;
    apr_pool_cleanup_register(r->pool, state, destroy, apr_pool_cleanup_null);
    return *state;
  }

  void settle() noexcept {
    const StopSignalsBlocked blocked;
    const Price before = admission->decision().price();
    admission->settle(result);
    if (!(admission->decision().price() == before)) published_to = nullptr;
  }

  std::optional<http::Admission> admission;
  Result result;  ///< As far as it is known.
  bool holds_slot = false;
  bool has_responded = false;
  const request_rec* handled = nullptr;       ///< The latest record that was not an error page.
  const request_rec* published_to = nullptr;  ///< The record whose variables are up to date.

  bool has_read_body = false;
  bool has_whole_body = false;
  std::string body;
  std::size_t replayed = 0;  ///< How much of `body` a handler has read.

 private:
  static void*& slot_of(request_rec* r) noexcept {
    return reinterpret_cast<void**>(first_of(r)->request_config)[tilegate_module.module_index];
  }

  static apr_status_t destroy(void* object) noexcept {
    auto* const state = static_cast<RequestState*>(object);
    // Unless it has been logged and settled, Apache is stopping in the middle of the request.
    if (state->admission && !state->has_responded) {
      state->admission->settle({HTTP_SERVICE_UNAVAILABLE});
    }
    state->~RequestState();
    return APR_SUCCESS;
  }
};

}  // namespace tilegate::apache
