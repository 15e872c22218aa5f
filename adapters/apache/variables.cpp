// The tilegate_ environment variables, for logs, RequestHeader and scripts.

#include <fmt/format.h>

#include <utility>

#include "host/log_variables.hpp"
#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::apache {
namespace {

/// Null if it is empty.
const char* text_of(const host::LogValue& value, apr_pool_t* pool) noexcept {
  if (const Units* const number = std::get_if<Units>(&value)) {
    const fmt::format_int digits(*number);
    return copy(pool, {digits.data(), digits.size()});
  }
  const std::string_view text = *std::get_if<std::string_view>(&value);
  return text.empty() ? nullptr : copy(pool, text);
}

}  // namespace

void publish_variables(request_rec* r, RequestState& state) noexcept {
  if (std::exchange(state.published_to, r) == r) return;
  for (const host::LogVariable& variable : host::kLogVariables) {
    const char* const text = text_of(variable.read(state.admission->decision()), r->pool);
    if (text != nullptr) apr_table_setn(r->subprocess_env, variable.name, text);
  }
}

}  // namespace tilegate::apache
