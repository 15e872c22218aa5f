#pragma once

#include <string_view>
#include <vector>

#include "tilegate/detail/text.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::fuzz {

/// Removes lines of `name:value` from the input, up to an empty line. What remains is the body.
inline std::vector<http::Field> take_headers(std::string_view& input) {
  std::vector<http::Field> headers;
  for (std::string_view line; !(line = detail::take_until(input, '\n')).empty();) {
    const std::string_view name = detail::take_until(line, ':');
    headers.push_back({name, line});
  }
  return headers;
}

}  // namespace tilegate::fuzz
