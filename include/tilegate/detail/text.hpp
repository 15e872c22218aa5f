#pragma once

// Abseil's string functions for `std::string_view`, which is not always `absl::string_view`.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tilegate/detail/short_text.hpp"

namespace tilegate::detail {

inline absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view from_absl(absl::string_view text) { return {text.data(), text.size()}; }

/// Each of the word's bytes in lower case, if it is an ASCII letter.
template <typename Word>
Word lower_case_word(const char* bytes) {
  constexpr Word kEachByte = ~Word{0} / 0xFF;
  const auto word = load_word<Word>(bytes);
  const Word ascii = word & 0x7F * kEachByte;
  // Each sum carries into a byte's top bit once the byte has reached that letter.
  const Word from_a = ascii + (0x80 - 'A') * kEachByte;
  const Word past_z = ascii + (0x7F - 'Z') * kEachByte;
  return word | (from_a & ~past_z & ~word & 0x80 * kEachByte) >> 2;
}

template <typename Word>
bool same_ends_ignoring_case(std::string_view a, std::string_view b) {
  if (same_ends<Word>(a, b)) return true;  // Most clients spell a name as its standard does.
  const std::size_t last = a.size() - sizeof(Word);
  return lower_case_word<Word>(&a.front()) == lower_case_word<Word>(&b.front()) &&
         lower_case_word<Word>(&a[last]) == lower_case_word<Word>(&b[last]);
}

/// Needs texts of one size.
[[gnu::flatten]] inline bool same_ignoring_case(std::string_view a, std::string_view b) {
  if (is_two_ends<4>(a)) return same_ends_ignoring_case<std::uint32_t>(a, b);
  if (is_two_ends<8>(a)) return same_ends_ignoring_case<std::uint64_t>(a, b);
  return std::equal(a.begin(), a.end(), b.begin(), [](unsigned char left, unsigned char right) {
    return left == right || absl::ascii_tolower(left) == absl::ascii_tolower(right);
  });
}

/// Of ASCII letters only.
[[gnu::always_inline]] inline bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && same_ignoring_case(a, b);
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), text.begin());
}

inline bool is_space(char c) { return c <= ' ' && (c == ' ' || (c >= '\t' && c <= '\r')); }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Returns what precedes the first `separator`, and leaves in `text` what follows it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

}  // namespace tilegate::detail
