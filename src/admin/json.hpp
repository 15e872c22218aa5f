#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace tilegate::admin {

using Json = nlohmann::ordered_json;

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace tilegate::admin
