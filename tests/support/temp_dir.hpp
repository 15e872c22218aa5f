#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

namespace tilegate::test {

/// A new folder, which is removed with this object.
class TempDir {
 public:
  TempDir() {
    if (mkdtemp(root_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  std::string path(const std::string& name) const { return root_ + '/' + name; }

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "tilegate-XXXXXX";
};

}  // namespace tilegate::test
