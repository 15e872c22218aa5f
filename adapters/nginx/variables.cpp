// The $tilegate_ variables.

#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "module.hpp"

namespace tilegate::nginx {
namespace {

std::string_view number_text(ngx_pool_t* pool, Units number) {
  const fmt::format_int text(number);
  return view(copy(pool, {text.data(), text.size()}));
}

struct Variable {
  std::string_view name;
  /// The text lasts as long as the decision or the pool.
  std::string_view (*read)(const Decision&, ngx_pool_t*);
};

constexpr std::array<Variable, 14> kVariables = {{
    {"tilegate_outcome", [](const Decision& d, ngx_pool_t*) { return to_string(d.outcome()); }},
    {"tilegate_consumer", [](const Decision& d, ngx_pool_t*) { return d.consumer(); }},
    {"tilegate_tier", [](const Decision& d, ngx_pool_t*) { return d.tier(); }},
    {"tilegate_rule", [](const Decision& d, ngx_pool_t*) { return d.rule(); }},
    {"tilegate_domain", [](const Decision& d, ngx_pool_t*) { return d.domain(); }},
    {"tilegate_channel", [](const Decision& d, ngx_pool_t*) { return d.channel(); }},
    {"tilegate_cost",
     [](const Decision& d, ngx_pool_t* pool) { return number_text(pool, d.price().bucket); }},
    {"tilegate_billed",
     [](const Decision& d, ngx_pool_t* pool) {
       return number_text(pool, d.allowed() ? d.price().quota : 0);
     }},
    {"tilegate_degraded",
     [](const Decision& d, ngx_pool_t*) { return std::string_view(d.degraded() ? "1" : "0"); }},
    {"tilegate_unenforced",
     [](const Decision& d, ngx_pool_t*) {
       return d.unenforced() ? to_string(*d.unenforced()) : std::string_view();
     }},
    {"tilegate_pool", [](const Decision& d, ngx_pool_t*) { return d.pool(); }},
    {"tilegate_wait",
     [](const Decision& d, ngx_pool_t* pool) {
       return number_text(pool, millis_rounded_up(d.waited()));
     }},
    {"tilegate_unenforced_wait",
     [](const Decision& d, ngx_pool_t* pool) {
       return number_text(pool, millis_rounded_up(d.unenforced_wait()));
     }},
    {"tilegate_policy_version",
     [](const Decision& d, ngx_pool_t*) { return std::string_view(d.policy().version()); }},
}};

ngx_int_t get_variable(ngx_http_request_t* r, ngx_http_variable_value_t* value,
                       std::uintptr_t index) noexcept {
  return guarded<ngx_int_t>(r->connection->log, NGX_ERROR, [&] {
    const http::Admission* const admission = admission_of(r);
    const ngx_str_t text =
        borrow(admission != nullptr ? kVariables[index].read(admission->decision(), r->pool) : "");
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
  for (std::size_t index = 0; index < kVariables.size(); ++index) {
    ngx_str_t name = borrow(kVariables[index].name);
    ngx_http_variable_t* const variable =
        ngx_http_add_variable(cf, &name, NGX_HTTP_VAR_NOCACHEABLE);
    if (variable == nullptr) return NGX_ERROR;
    variable->get_handler = get_variable;
    variable->data = index;
  }
  return NGX_OK;
}

}  // namespace tilegate::nginx
