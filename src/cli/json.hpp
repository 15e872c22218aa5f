#pragma once

#include <nlohmann/json.hpp>

#include "cli/terminal.hpp"

namespace tilegate::cli {

using Json = nlohmann::ordered_json;

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// On one line. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const Json& value) {
  print(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tilegate::cli
