#pragma once

// Abseil's string functions for `std::string_view`, which is not always `absl::string_view`.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "tilegate/detail/short_text.hpp"

namespace tilegate::detail {

inline absl::string_view to_absl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view from_absl(absl::string_view text) { return {text.data(), text.size()}; }

/// Of ASCII letters only.
inline bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         (same_short(a, b) || absl::EqualsIgnoreCase(to_absl(a), to_absl(b)));
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), text.begin());
}

inline std::string_view trim(std::string_view text) {
  return from_absl(absl::StripAsciiWhitespace(to_absl(text)));
}

/// Returns what precedes the first `separator`, and leaves in `text` what follows it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

}  // namespace tilegate::detail
