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
using admin::Json;
using admin::last_error;
using admin::printable;
using admin::required;
using admin::text_or_null;

enum class Exit : std::uint8_t { success = 0, failure = 1, bad_usage = 2 };

/// Ends the program with a message.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, Exit status = Exit::failure)
      : std::runtime_error(message), status_(status) {}

  Exit status() const { return status_; }

 private:
  Exit status_;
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
