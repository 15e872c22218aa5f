#pragma once

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "admin/json.hpp"
#include "admin/text.hpp"

namespace tilegate::admin {

/// A spreadsheet runs a cell that starts like a formula, quoted or not.
inline std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  const std::string text = printable(value.get_ref<const std::string&>());
  const bool is_formula = text.find_first_of("=+-@") == text.find_first_not_of(' ');
  return fmt::format("\"{}{}\"", is_formula && !text.empty() ? "'" : "",
                     absl::StrReplaceAll(text, {{"\"", "\"\""}}));
}

/// The fields of an object that have these names. One that is missing is left empty.
template <typename Names>
std::string csv_row(const Json& object, const Names& names) {
  std::vector<std::string> cells;
  cells.reserve(names.size());
  for (const auto& name : names) cells.push_back(csv_cell(object.value(name, Json())));
  return fmt::format("{}", fmt::join(cells, ","));
}

}  // namespace tilegate::admin
