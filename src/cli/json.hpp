#pragma once

#include "admin/json.hpp"
#include "cli/terminal.hpp"

namespace tilegate::cli {

using admin::Json;
using admin::text_or_null;

/// On one line. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const Json& value) {
  print(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tilegate::cli
