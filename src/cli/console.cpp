#include "cli/console.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <iostream>
#include <system_error>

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

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string last_error() { return std::generic_category().message(errno); }

Input::Input(const std::string& path) {
  if (path == "-") return;
  name_ = path;
  file_.open(path, std::ios::binary);
  if (!file_) throw Failure(fmt::format("cannot read '{}': {}", path, last_error()));
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  if (!not_regular) size_ = size;
}

std::istream& Input::stream() { return is_standard_input() ? std::cin : file_; }

void Input::check() {
  if (stream().bad()) throw Failure(fmt::format("cannot read '{}': {}", name_, last_error()));
}

std::string Input::read_all(std::size_t most) {
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (stream().good()) {
    stream().read(chunk.data(), chunk.size());
    check();
    text.append(chunk.data(), static_cast<std::size_t>(stream().gcount()));
    if (text.size() > most) throw Failure(fmt::format("'{}' is over {} bytes long", name_, most));
  }
  return text;
}

}  // namespace tilegate::cli
