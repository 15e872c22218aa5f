#pragma once

// Numbers, times and lists, to and from the text that people read and write.

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/limits/calendar.hpp"

namespace tilegate::admin {

inline constexpr Micros kEndOfTime = 4'133'980'800 * kSecond;  // 2101-01-01
inline constexpr std::string_view kTimeExpected =
    "a time from 1970 to 2100 with its zone, like 2026-06-01T12:00:00Z";

/// Reads all of `text` as a decimal number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Reads an RFC 3339 time with its offset, from 1970 to 2100.
std::optional<Micros> parse_time(std::string_view text);
/// The same in a format of `absl::ParseTime`. `zone` is that of a time which names none.
std::optional<Micros> parse_time(std::string_view text, const char* format,
                                 absl::TimeZone zone = absl::UTCTimeZone());
/// Reads a month from 1970 to 2100, like `2026-11`.
std::optional<Month> parse_month(const std::string& text);
std::string month_text(Month month);
/// Reads a day from 1970 to 2100, like `2026-11-30`.
std::optional<absl::CivilDay> parse_day(const std::string& text);

/// `1 error`, `2 errors`
std::string counted(std::uint64_t count, std::string_view noun);
/// `a, b, c and 12 more`
std::string some_of(const std::vector<std::string>& names);
/// A user's text with its control characters escaped, so that it cannot control a terminal.
std::string printable(std::string_view text);
/// The message for `errno`.
std::string last_error();

}  // namespace tilegate::admin
