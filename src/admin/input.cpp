#include "admin/input.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <iostream>
#include <system_error>
#include "admin/error.hpp"
#include "admin/text.hpp"

namespace tilegate::admin {

Input::Input(const std::string& path) {
  if (path == "-") return;
  name_ = path;
  file_.open(path, std::ios::binary);
  if (!file_) throw Error(fmt::format("cannot read '{}': {}", path, last_error()));
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  if (!not_regular) size_ = size;
}

std::istream& Input::stream() { return file_.is_open() ? file_ : std::cin; }

void Input::check() {
  if (stream().bad()) throw Error(fmt::format("cannot read '{}': {}", name_, last_error()));
}

std::string Input::read_all(std::size_t most) {
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (stream().good()) {
    stream().read(chunk.data(), chunk.size());
    check();
    text.append(chunk.data(), static_cast<std::size_t>(stream().gcount()));
    if (text.size() > most) throw Error(fmt::format("'{}' is over {} bytes long", name_, most));
  }
  return text;
}

}  // namespace tilegate::admin
