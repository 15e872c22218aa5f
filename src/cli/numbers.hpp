#pragma once

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <string_view>

#include "cli/console.hpp"

namespace tilegate::cli {

/// All of `text` as a decimal number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// The value of the option `name`. Anything out of range is bad usage.
template <typename Number>
Number number_within(std::string_view text, Number least, Number most, std::string_view name) {
  const std::optional<Number> number = parse_number<Number>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw Failure(fmt::format("{} must be a number from {} to {}", name, least, most),
                Exit::bad_usage);
}

}  // namespace tilegate::cli
