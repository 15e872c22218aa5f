#pragma once

// Results go to standard output, and all else to standard error.

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iosfwd>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tilegate::cli {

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

/// A user's text with its control characters escaped, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// `1 error`, `2 errors`.
std::string counted(std::uint64_t count, std::string_view noun);

/// What `errno` means.
std::string last_error();

/// A file, or standard input for `-`.
class Input {
 public:
  explicit Input(const std::string& path);

  std::istream& stream();
  bool is_standard_input() const { return !file_.is_open(); }
  const std::string& name() const { return name_; }
  /// In bytes, if it is a regular file.
  std::optional<std::uintmax_t> size() const { return size_; }

  /// Fails if the last read did.
  void check();
  /// Fails if there is more than `most`.
  std::string read_all(std::size_t most);

 private:
  std::ifstream file_;
  std::string name_ = "<stdin>";
  std::optional<std::uintmax_t> size_;
};

}  // namespace tilegate::cli
