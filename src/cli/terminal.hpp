#pragma once

// Results go to standard output, and all else to standard error.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include "admin/error.hpp"
#include "admin/text.hpp"

namespace tilegate::cli {

using admin::counted;
using admin::last_error;
using admin::required;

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
void print(std::string_view line);
/// Prints a line for the person at the terminal.
void tell(std::string_view line);

using admin::printable;

}  // namespace tilegate::cli
