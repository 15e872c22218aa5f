#include <array>
#include <cstddef>

#include "module.hpp"

namespace tilegate::nginx {
namespace {

constexpr ngx_uint_t kAnyBlock = NGX_HTTP_MAIN_CONF | NGX_HTTP_SRV_CONF | NGX_HTTP_LOC_CONF;

MainSettings& main_settings_of(ngx_conf_t* cf) {
  return *static_cast<MainSettings*>(ngx_http_conf_get_module_main_conf(cf, http_module));
}

char* set_metrics(ngx_conf_t* cf, ngx_command_t* /*directive*/, void* settings) noexcept {
  auto* const core = static_cast<ngx_http_core_loc_conf_t*>(
      ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module));
  core->handler = serve_metrics;
  static_cast<LocationSettings*>(settings)->serves_metrics = true;
  ngx_thread_pool_t* const threads = ngx_thread_pool_add(cf, nullptr);
  main_settings_of(cf).scrape_threads = threads;
  return threads != nullptr ? nullptr : configuration_error();
}

ngx_command_t main_text(std::string_view name, std::size_t offset) {
  return {borrow(name),
          NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE1,
          ngx_conf_set_str_slot,
          NGX_HTTP_MAIN_CONF_OFFSET,
          offset,
          nullptr};
}

ngx_command_t location_value(std::string_view name, std::size_t offset) {
  return {borrow(name),
          kAnyBlock | NGX_CONF_TAKE1,
          ngx_http_set_complex_value_slot,
          NGX_HTTP_LOC_CONF_OFFSET,
          offset,
          nullptr};
}

}  // namespace

ngx_command_t* directives() noexcept {
  static std::array all = {
      main_text("tilegate_policy", offsetof(MainSettings, policy)),
      main_text("tilegate_store", offsetof(MainSettings, store)),
      main_text("tilegate_audit", offsetof(MainSettings, audit)),
      main_text("tilegate_metrics_file", offsetof(MainSettings, metrics_file)),
      ngx_command_t{borrow("tilegate_watch_policy"), NGX_HTTP_MAIN_CONF | NGX_CONF_FLAG,
                    ngx_conf_set_flag_slot, NGX_HTTP_MAIN_CONF_OFFSET,
                    offsetof(MainSettings, watch_policy), nullptr},
      ngx_command_t{borrow("tilegate"), kAnyBlock | NGX_CONF_FLAG, ngx_conf_set_flag_slot,
                    NGX_HTTP_LOC_CONF_OFFSET, offsetof(LocationSettings, enabled), nullptr},
      location_value("tilegate_consumer", offsetof(LocationSettings, consumer)),
      location_value("tilegate_tier", offsetof(LocationSettings, tier)),
      location_value("tilegate_session", offsetof(LocationSettings, session)),
      location_value("tilegate_domain", offsetof(LocationSettings, domain)),
      location_value("tilegate_cache_hit", offsetof(LocationSettings, cache_hit)),
      ngx_command_t{borrow("tilegate_metrics"), NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS, set_metrics,
                    NGX_HTTP_LOC_CONF_OFFSET, 0, nullptr},
      ngx_command_t{}};
  return all.data();
}

char* configuration_error() noexcept {
  return static_cast<char*>(NGX_CONF_ERROR);  // NOLINT(performance-no-int-to-ptr)
}

char* merge_location_settings(ngx_conf_t* cf, void* outer, void* inner) noexcept {
  const auto& parent = *static_cast<LocationSettings*>(outer);
  auto& own = *static_cast<LocationSettings*>(inner);
  if (own.enabled == NGX_CONF_UNSET) own.enabled = parent.enabled == 1 && !own.serves_metrics;
  for (const auto value :
       {&LocationSettings::consumer, &LocationSettings::tier, &LocationSettings::session,
        &LocationSettings::domain, &LocationSettings::cache_hit}) {
    if (own.*value == nullptr) own.*value = parent.*value;
  }
  if ((own.enabled == 1 || own.serves_metrics) && main_settings_of(cf).policy.data == nullptr) {
    report(NGX_LOG_EMERG, cf->log, "there is no policy; add \"tilegate_policy\" to the http block");
    return configuration_error();
  }
  return nullptr;
}

}  // namespace tilegate::nginx
