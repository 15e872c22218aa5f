// The module's record, and the order of its hooks among those of other modules.

#include "module.hpp"

namespace tilegate::apache {
namespace {

void register_hooks(apr_pool_t* /*pool*/) noexcept {
  ap_hook_pre_config(forget_settings, nullptr, nullptr, APR_HOOK_MIDDLE);
  ap_hook_check_config(check_settings, nullptr, nullptr, APR_HOOK_MIDDLE);
  ap_hook_post_config(open_filter, nullptr, nullptr, APR_HOOK_MIDDLE);
  // After mod_unixd has dropped root, and before a child takes requests.
  ap_hook_child_init(start_child, nullptr, nullptr, APR_HOOK_MIDDLE);

  ap_hook_map_to_storage(postpone_rendering, nullptr, nullptr, APR_HOOK_REALLY_FIRST);
  // After SetEnv and RewriteRule, and before RequestHeader, which may remove the API key.
  ap_hook_fixups(admit_request, nullptr, nullptr, APR_HOOK_LAST - 1);
  // mod_cache's handler is the really first. What it serves is charged, but needs no slot.
  ap_hook_handler(serve_metrics, nullptr, nullptr, APR_HOOK_REALLY_FIRST - 2);
  ap_hook_handler(prepare_handler, nullptr, nullptr, APR_HOOK_REALLY_FIRST - 1);
  ap_hook_handler(take_slot, nullptr, nullptr, APR_HOOK_REALLY_FIRST + 1);
  ap_hook_handler(render_tile, nullptr, nullptr, APR_HOOK_REALLY_FIRST + 2);
  ap_hook_insert_error_filter(watch_response, nullptr, nullptr, APR_HOOK_MIDDLE);
  ap_hook_log_transaction(finish_request, nullptr, nullptr, APR_HOOK_FIRST);

  register_body_filter();
  register_response_filter();
}

}  // namespace
}  // namespace tilegate::apache

module_struct tilegate_module = {MODULE_MAGIC_NUMBER_MAJOR,
                                 MODULE_MAGIC_NUMBER_MINOR,
                                 -1,
                                 "mod_tilegate.c",  // The name for <IfModule>.
                                 nullptr,
                                 nullptr,
                                 MODULE_MAGIC_COOKIE,
                                 nullptr,
                                 tilegate::apache::create_section_settings,
                                 tilegate::apache::merge_section_settings,
                                 nullptr,
                                 nullptr,
                                 tilegate::apache::directives(),
                                 tilegate::apache::register_hooks,
                                 AP_MODULE_FLAG_NONE};
