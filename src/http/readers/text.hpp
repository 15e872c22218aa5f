#pragma once

// The notations that map protocols share.

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::http::readers {

using detail::equals_ignoring_case;
using detail::is_named;

using Words = absl::InlinedVector<std::string_view, 8>;

inline constexpr std::string_view kSpaces = " \t\r\n";
inline constexpr std::string_view kCommasAndSpaces = ", \t\r\n";

/// The pieces between any of `separators`, trimmed, without the empty ones.
Words split(std::string_view text, std::string_view separators);

bool starts_with_ignoring_case(std::string_view text, std::string_view prefix);

/// None unless all of `text` is one finite number.
std::optional<double> parse_number(std::string_view text);

/// None unless every piece is a number.
std::optional<std::vector<double>> parse_numbers(std::string_view text,
                                                 std::string_view separators);

/// Takes `256.0` too, but not `256.5` or `1e3`, which servers read in different ways.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The first two parts of a protocol's version: 13 for `1.3.0`, and 0 for what is no version.
int parse_version(std::string_view text);

}  // namespace tilegate::http::readers
