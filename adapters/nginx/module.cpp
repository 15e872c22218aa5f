// What nginx loads.

#include "module.hpp"

#include <algorithm>

namespace tilegate::nginx {
namespace {

/// Puts a handler at the end of a phase's list, and returns the list.
ngx_array_t& add_handler(ngx_conf_t* cf, ngx_http_phases phase, ngx_http_handler_pt handler) {
  auto* const core = static_cast<ngx_http_core_main_conf_t*>(
      ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module));
  ngx_array_t& handlers = core->phases[phase].handlers;
  *static_cast<ngx_http_handler_pt*>(allocated(ngx_array_push(&handlers))) = handler;
  return handlers;
}

ngx_int_t install_hooks(ngx_conf_t* cf) noexcept {
  return guarded<ngx_int_t>(cf->log, NGX_ERROR, [&] {
    // After the access phase, so that a consumer's name has been checked, and `satisfy any` cannot
    // skip the charge. nginx runs this list backwards, so before `try_files` and `mirror`.
    add_handler(cf, NGX_HTTP_PRECONTENT_PHASE, admit_request);

    // This one it runs forwards, and the access log is to show the settled price.
    const ngx_array_t& loggers = add_handler(cf, NGX_HTTP_LOG_PHASE, settle_at_end);
    auto* const first = static_cast<ngx_http_handler_pt*>(loggers.elts);
    std::rotate(first, first + loggers.nelts - 1, first + loggers.nelts);

    install_header_filter();
    return NGX_OK;
  });
}

ngx_http_module_t http_hooks = {
    add_variables, install_hooks, create_settings<MainSettings>,     nullptr,
    nullptr,       nullptr,       create_settings<LocationSettings>, merge_location_settings};

// Only a core module is called when all directives, such as `user`, are known and a failure still
// leaves a running nginx as it was.
ngx_core_module_t core_hooks = {borrow("tilegate"), nullptr, open_filter};

ngx_module_t core_module = {NGX_MODULE_V1, &core_hooks, nullptr, NGX_CORE_MODULE,
                            nullptr,       nullptr,     nullptr, nullptr,
                            nullptr,       nullptr,     nullptr, NGX_MODULE_V1_PADDING};

}  // namespace

ngx_module_t http_module = {NGX_MODULE_V1, &http_hooks, directives(), NGX_HTTP_MODULE,
                            nullptr,       nullptr,     start_worker, nullptr,
                            nullptr,       stop_worker, nullptr,      NGX_MODULE_V1_PADDING};

}  // namespace tilegate::nginx

// nginx's headers declare the first two for its own modules. A loaded module has its own.
#pragma GCC visibility push(default)
extern "C" {
ngx_module_t* ngx_modules[] = {&tilegate::nginx::core_module, &tilegate::nginx::http_module,
                               nullptr};
char* ngx_module_names[] = {const_cast<char*>("ngx_tilegate_module"),
                            const_cast<char*>("ngx_http_tilegate_module"), nullptr};
// Earlier in the list is later among the filters: ours sees what `expires` and `add_header` did.
const char* ngx_module_order[] = {"ngx_http_tilegate_module", "ngx_http_headers_filter_module",
                                  nullptr};
}
#pragma GCC visibility pop
