#include "cli/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/terminal.hpp"

namespace tilegate::cli {

void Table::add(std::vector<std::string> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] = printable(row[i]);
    const auto characters =
        std::count_if(row[i].begin(), row[i].end(), [](char c) { return (c & 0xC0) != 0x80; });
    widths_[i] = std::max(widths_[i], static_cast<std::size_t>(characters));
  }
  rows_.push_back(std::move(row));
}

void Table::print() const {
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += i < first_numeric_ ? fmt::format("{:<{}}  ", row[i], widths_[i])
                                 : fmt::format("{:>{}}  ", row[i], widths_[i]);
    }
    cli::print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace tilegate::cli
