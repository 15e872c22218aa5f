#include <array>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "module.hpp"

namespace tilegate::apache {
namespace {

/// Never in .htaccess, whose author could otherwise turn charging off.
constexpr int kAnySection = RSRC_CONF | ACCESS_CONF;

template <std::string host::Settings::* path>
const char* set_path(cmd_parms* command, void* /*section*/, const char* value) noexcept {
  if (const char* const misplaced = ap_check_cmd_context(command, GLOBAL_ONLY)) return misplaced;
  server_settings().*path = view(ap_server_root_relative(command->pool, value));
  if (!(server_settings().*path).empty()) return nullptr;
  return apr_pstrcat(command->pool, command->cmd->name, " needs a valid path", nullptr);
}

const char* set_store(cmd_parms* command, void* /*section*/, const char* url) noexcept {
  server_settings().store = url;
  return ap_check_cmd_context(command, GLOBAL_ONLY);
}

const char* set_watching(cmd_parms* command, void* /*section*/, int on) noexcept {
  server_settings().watch_policy = on != 0;
  return ap_check_cmd_context(command, GLOBAL_ONLY);
}

const char* set_enabled(cmd_parms* /*command*/, void* section, int on) noexcept {
  static_cast<SectionSettings*>(section)->enabled = on != 0;
  if (on != 0) server_settings().is_used = true;
  return nullptr;
}

const char* set_metrics(cmd_parms* /*command*/, void* section, int on) noexcept {
  static_cast<SectionSettings*>(section)->serves_metrics = on != 0;
  if (on != 0) server_settings().is_used = server_settings().metrics = true;
  return nullptr;
}

template <const ap_expr_info_t* SectionSettings::* expression>
const char* set_expression(cmd_parms* command, void* section, const char* text) noexcept {
  const char* error = nullptr;
  static_cast<SectionSettings*>(section)->*expression =
      ap_expr_parse_cmd_mi(command, text, AP_EXPR_FLAG_STRING_RESULT | AP_EXPR_FLAG_DONT_VARY,
                           &error, nullptr, tilegate_module.module_index);
  if (error == nullptr) return nullptr;
  return apr_pstrcat(command->pool, command->cmd->name, " has a bad expression: ", error, nullptr);
}

/// C++ sees the handler of a directive without its parameters.
template <typename Value>
command_rec directive(const char* name, const char* (*set)(cmd_parms*, void*, Value) noexcept,
                      int where, const char* help) {
  return {name,
          reinterpret_cast<cmd_func>(reinterpret_cast<void (*)()>(set)),
          nullptr,
          where,
          std::is_same_v<Value, int> ? FLAG : TAKE1,
          help};
}

}  // namespace

const command_rec* directives() noexcept {
  static const std::array all = {
      directive("TilegatePolicy", set_path<&ServerSettings::policy>, RSRC_CONF, "the policy file"),
      directive("TilegateStore", set_store, RSRC_CONF, "the URL of the store"),
      directive("TilegateAudit", set_path<&ServerSettings::audit>, RSRC_CONF,
                "the folder of the audit trail"),
      directive("TilegateMetricsFile", set_path<&ServerSettings::metrics_file>, RSRC_CONF,
                "the file that keeps the metrics"),
      directive("TilegateWatchPolicy", set_watching, RSRC_CONF,
                "whether edits of the policy apply without a restart"),
      directive("Tilegate", set_enabled, kAnySection, "whether requests are charged"),
      directive("TilegateMetrics", set_metrics, ACCESS_CONF, "whether the metrics are served here"),
      directive("TilegateConsumer", set_expression<&SectionSettings::consumer>, kAnySection,
                "an expression for the consumer's name"),
      directive("TilegateTier", set_expression<&SectionSettings::tier>, kAnySection,
                "an expression for the tier of a consumer that the policy does not list"),
      directive("TilegateSession", set_expression<&SectionSettings::session>, kAnySection,
                "an expression by which an anonymous caller is counted"),
      directive("TilegateDomain", set_expression<&SectionSettings::domain>, kAnySection,
                "an expression for the domain to charge"),
      directive("TilegateCacheHit", set_expression<&SectionSettings::cache_hit>, kAnySection,
                "an expression that says whether the response came from a cache"),
      command_rec{}};
  return all.data();
}

ServerSettings& server_settings() noexcept {
  static ServerSettings settings;
  return settings;
}

void* create_section_settings(apr_pool_t* pool, char* /*path*/) noexcept {
  static_assert(std::is_trivially_destructible_v<SectionSettings>);
  return new (apr_palloc(pool, sizeof(SectionSettings))) SectionSettings;
}

void* merge_section_settings(apr_pool_t* pool, void* outer, void* inner) noexcept {
  const auto& parent = *static_cast<const SectionSettings*>(outer);
  auto& merged = *static_cast<SectionSettings*>(create_section_settings(pool, nullptr));
  merged = *static_cast<const SectionSettings*>(inner);
  for (const auto flag : {&SectionSettings::enabled, &SectionSettings::serves_metrics}) {
    if (!(merged.*flag).has_value()) merged.*flag = parent.*flag;
  }
  for (const auto value :
       {&SectionSettings::consumer, &SectionSettings::tier, &SectionSettings::session,
        &SectionSettings::domain, &SectionSettings::cache_hit}) {
    if (merged.*value == nullptr) merged.*value = parent.*value;
  }
  return &merged;
}

const SectionSettings& section_settings(const request_rec* r) noexcept {
  return *static_cast<const SectionSettings*>(
      (ap_get_module_config)(r->per_dir_config, &tilegate_module));
}

std::string_view evaluate(request_rec* r, const ap_expr_info_t* expression) {
  if (expression == nullptr) return {};
  const char* error = nullptr;
  const char* const value = ap_expr_str_exec(r, expression, &error);
  if (error != nullptr) throw std::runtime_error(std::string("an expression failed: ") + error);
  return view(value);
}

}  // namespace tilegate::apache
