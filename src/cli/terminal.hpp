#pragma once

// Results go to standard output, and all else to standard error.

#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include "admin/error.hpp"
#include "admin/json.hpp"
#include "admin/text.hpp"

namespace tilegate::cli {

using admin::counted;
using admin::Error;
using admin::Json;
using admin::last_error;
using admin::printable;
using admin::required;
using admin::text_or_null;

enum class Exit : std::uint8_t { success = 0, failure = 1, bad_usage = 2 };

/// Ends the program with `Exit::bad_usage`. Any other exception is `Exit::failure`.
struct BadUsage : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Prints a line of the result.
inline void print(std::string_view line) { std::cout << line << '\n'; }

/// On one line. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const Json& value) {
  print(value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// Prints a line for the person at the terminal.
inline void tell(std::string_view line) { std::cerr << line << '\n'; }

}  // namespace tilegate::cli
