#include "cli/terminal.hpp"

#include <fmt/format.h>

#include <iostream>

namespace tilegate::cli {

void print(std::string_view line) { std::cout << line << '\n'; }

void tell(std::string_view line) { std::cerr << line << '\n'; }

std::string printable(std::string_view text) {
  std::string shown;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string{character};
  }
  return shown;
}

}  // namespace tilegate::cli
