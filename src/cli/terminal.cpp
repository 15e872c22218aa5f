#include "cli/terminal.hpp"

#include <fmt/format.h>

#include <iostream>

namespace tilegate::cli {

void print(std::string_view line) { std::cout << line << '\n'; }

void tell(std::string_view line) { std::cerr << line << '\n'; }

}  // namespace tilegate::cli
