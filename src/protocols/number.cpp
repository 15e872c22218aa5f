// A body may hold half a million numbers. A general parser takes too long over so many, and
// microseconds over one whose many digits are hard to round.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>

#include "protocols/text.hpp"

namespace tilegate::protocols {
namespace {

/// `digits` times ten to the power of `exponent`.
struct Decimal {
  std::uint64_t digits = 0;
  std::int64_t exponent = 0;
};

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool is_minus = !text.empty() && text[0] == '-';
  if (is_minus || (!text.empty() && text[0] == '+')) text.remove_prefix(1);
  return is_minus;
}

/// Returns whether there were any.
bool take_digits(std::string_view& text, bool are_fraction, Decimal& number) {
  const bool has_digits = starts_with_digit(text);
  for (; starts_with_digit(text); text.remove_prefix(1)) {
    const bool has_room = number.digits < 1'000'000'000'000'000'000;
    if (has_room) number.digits = 10 * number.digits + static_cast<std::uint64_t>(text[0] - '0');
    number.exponent += (has_room ? 0 : 1) - (are_fraction ? 1 : 0);
  }
  return has_digits;
}

std::optional<Decimal> unsigned_decimal(std::string_view text) {
  Decimal number;
  bool has_digits = take_digits(text, false, number);
  if (!text.empty() && text[0] == '.') {
    text.remove_prefix(1);
    has_digits = take_digits(text, true, number) || has_digits;
  }
  if (!text.empty() && (text[0] == 'e' || text[0] == 'E')) {
    text.remove_prefix(1);
    const bool is_negative = take_sign(text);
    Decimal power;
    has_digits = take_digits(text, false, power) && has_digits;
    const auto size = static_cast<std::int64_t>(std::min<std::uint64_t>(power.digits, INT32_MAX));
    number.exponent += is_negative ? -size : size;
  }
  return has_digits && text.empty() ? std::optional(number) : std::nullopt;
}

/// None if it is too large.
[[gnu::noinline]] std::optional<double> rounded_by_library(Decimal number) {
  std::array<char, 48> text;
  char* const mark = std::to_chars(text.data(), text.data() + 24, number.digits).ptr;
  *mark = 'e';
  const char* const end = std::to_chars(mark + 1, text.data() + text.size(), number.exponent).ptr;
  double value = 0;
  const bool fits = std::from_chars(text.data(), end, value).ec == std::errc();
  return fits || number.exponent < 0 ? std::optional(value) : std::nullopt;
}

std::optional<double> nearest_double(Decimal number) {
  static constexpr std::array<double, 23> kExactPowersOfTen = {
      1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
      1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (number.digits >> 53 != 0) return rounded_by_library(number);
  const auto digits = static_cast<double>(static_cast<std::int64_t>(number.digits));
  const auto power = static_cast<std::size_t>(std::max(number.exponent, -number.exponent));
  if (power < kExactPowersOfTen.size()) {
    // A double holds both exactly, so one operation on them rounds correctly.
    const double scale = kExactPowersOfTen[power];
    return number.exponent < 0 ? digits / scale : digits * scale;
  }
  // So far from any map's scale, the last bit does not matter.
  if (number.digits == 0 || number.exponent < -307) return 0;
  const double value = digits * std::pow(10.0, static_cast<double>(number.exponent));
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  const bool is_negative = take_sign(text);
  // The library is quicker over the many digits of a usual coordinate.
  if (text.size() >= 12 && text.size() <= 19 && starts_with_digit(text)) {
    double size = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(&text.front(), end, size, std::chars_format::fixed).ptr == end) {
      return is_negative ? -size : size;
    }
  }
  const std::optional<Decimal> number = unsigned_decimal(text);
  const std::optional<double> size = number ? nearest_double(*number) : std::nullopt;
  if (!size) return std::nullopt;
  return is_negative ? -*size : *size;
}

}  // namespace tilegate::protocols
