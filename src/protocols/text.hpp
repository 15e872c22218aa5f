#pragma once

// The notations that map protocols share.

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::protocols {

using detail::equals_ignoring_case;
using detail::is_named;
using detail::is_space;

using Words = absl::InlinedVector<std::string_view, 8>;

inline constexpr std::string_view kSpaces = " \t\r\n";
inline constexpr std::string_view kCommasAndSpaces = ", \t\r\n";

/// The most words that a request may put in one list. Coordinates and identifiers are exempt.
inline constexpr std::size_t kMaxWords = 1000;

/// Yields the pieces of a text between any of `separators`, trimmed, without the empty ones.
class WordReader {
 public:
  WordReader(std::string_view text, std::string_view separators)
      : next_(text.data()),
        end_(text.data() + text.size()),
        only_separator_(separators.size() == 1 ? separators[0] : '\0') {
    for (const char c : separators) separators_[byte(c) / 64] |= std::uint64_t{1} << byte(c) % 64;
  }

  /// Empty once there are no more.
  std::string_view next() {
    const char* start = next_;
    while (start != end_ && (separates(*start) || is_space(*start))) ++start;
    const char* stop = end_of_word(start);
    next_ = stop;
    while (stop != start && is_space(stop[-1])) --stop;
    return {start, static_cast<std::size_t>(stop - start)};
  }

 private:
  static unsigned byte(char c) { return static_cast<unsigned char>(c); }
  bool separates(char c) const { return (separators_[byte(c) / 64] >> byte(c) % 64 & 1) != 0; }

  const char* end_of_word(const char* start) const {
    if (only_separator_ == '\0')
      return std::find_if(start, end_, [this](char c) { return separates(c); });
    const std::string_view rest(start, static_cast<std::size_t>(end_ - start));
    return start + std::min(rest.find(only_separator_), rest.size());
  }

  const char* next_;
  const char* end_;
  char only_separator_;                           // 0 if there are several.
  std::array<std::uint64_t, 4> separators_ = {};  // A bit for each byte.
};

/// The words of a list. Of a longer one than `kMaxWords` it returns just one more than that, which
/// the caller must refuse.
Words split(std::string_view text, std::string_view separators);

/// How many words a list of any length has.
std::size_t count_words(std::string_view text, std::string_view separators);

inline bool starts_with_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(),
                                      [](unsigned char c) { return absl::ascii_isdigit(c); });
}

/// None unless all of `text` is one finite, decimal number. 19 significant digits are read.
std::optional<double> parse_number(std::string_view text);

/// None unless every piece is a number, and there are `kMaxWords` at most.
std::optional<std::vector<double>> parse_numbers(std::string_view text,
                                                 std::string_view separators);

/// Takes `256.0` too, but not `256.5` or `1e3`, which servers read in different ways.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The first two parts of a protocol's version: 13 for `1.3.0`, and 0 for what is no version.
int parse_version(std::string_view text);

}  // namespace tilegate::protocols
