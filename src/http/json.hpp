#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace tilegate::http {

using Json = nlohmann::json;

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tilegate::http
