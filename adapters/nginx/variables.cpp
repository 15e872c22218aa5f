// The $tilegate_ variables.

#include <fmt/format.h>

#include <cstdint>

#include "host/log_variables.hpp"
#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::nginx {
namespace {

/// It lasts as long as the decision or the pool.
std::string_view text_of(const host::LogValue& value, ngx_pool_t* pool) {
  if (const auto* const text = std::get_if<std::string_view>(&value)) return *text;
  const fmt::format_int number(std::get<Units>(value));
  return view(copy(pool, {number.data(), number.size()}));
}

using host::kLogVariables;

ngx_int_t get_variable(ngx_http_request_t* r, ngx_http_variable_value_t* value,
                       std::uintptr_t index) noexcept {
  return guarded<ngx_int_t>(r->connection->log, NGX_ERROR, [&] {
    const RequestState* const state = RequestState::of(r);
    ngx_str_t text = borrow("");  // Until the client's request is decided.
    if (state != nullptr && state->admission) {
      text = borrow(text_of(kLogVariables[index].read(state->admission->decision()), r->pool));
    }
    *value = {};
    value->len = text.len & 0xFFF'FFFU;  // A field of 28 bits.
    value->data = text.data;
    value->valid = text.len > 0;
    value->not_found = text.len == 0;
    value->no_cacheable = 1;
    return NGX_OK;
  });
}

}  // namespace

ngx_int_t add_variables(ngx_conf_t* cf) noexcept {
  for (std::size_t index = 0; index < kLogVariables.size(); ++index) {
    ngx_str_t name = borrow(kLogVariables[index].name);
    ngx_http_variable_t* const variable =
        ngx_http_add_variable(cf, &name, NGX_HTTP_VAR_NOCACHEABLE);
    if (variable == nullptr) return NGX_ERROR;
    variable->get_handler = get_variable;
    variable->data = index;
  }
  return NGX_OK;
}

}  // namespace tilegate::nginx
