#pragma once

#include <fstream>
#include <sstream>
#include <string>

namespace tilegate::fuzz {

inline std::string content_of(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace tilegate::fuzz
