#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>

namespace tilegate::admin {

/// A file, or standard input for `-`. Throws `Error` if it cannot be read.
class Input {
 public:
  explicit Input(const std::string& path);

  std::istream& stream();
  const std::string& name() const { return name_; }
  /// In bytes, if it is a regular file.
  std::optional<std::uintmax_t> size() const { return size_; }

  /// Throws if the last read failed.
  void check();
  /// Throws if there are more than `most` bytes.
  std::string read_all(std::size_t most);

 private:
  std::ifstream file_;
  std::string name_ = "<stdin>";
  std::optional<std::uintmax_t> size_;
};

}  // namespace tilegate::admin
