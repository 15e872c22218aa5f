#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tilegate::cli {

/// Rows of text, printed in columns.
class Table {
 public:
  /// The columns from `first_numeric` on are aligned to the right.
  explicit Table(std::size_t first_numeric = std::string::npos) : first_numeric_(first_numeric) {}

  void add(std::vector<std::string> row);
  void print() const;

 private:
  std::size_t first_numeric_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tilegate::cli
