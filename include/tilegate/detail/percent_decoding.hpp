#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tilegate::detail {

/// What `+` means: itself in a path, a space in a query or form.
enum class Plus : std::uint8_t { literal, space };

struct Decoded {
  std::string_view text;
  bool broken = false;  ///< It has a NUL, or a `%` without two hex digits, which is kept as it is.
};

/// Text without these is the same once it is decoded, and is not broken.
inline constexpr std::array<char, 3> kEscapeBytes = {'%', '+', '\0'};

inline bool needs_decoding(std::string_view text) {
  return std::any_of(text.begin(), text.end(), [](char c) {
    return c <= '+' && std::find(kEscapeBytes.begin(), kEscapeBytes.end(), c) != kEscapeBytes.end();
  });
}

/// Decodes into `room`, which must hold `text.size()` bytes.
inline Decoded percent_decode(std::string_view text, Plus plus, char* room) {
  std::size_t size = 0;
  bool broken = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '%') {
      const char* const digits = text.data() + i + 1;
      std::uint8_t byte = 0;
      if (i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
        c = static_cast<char>(byte);
        i += 2;
      } else {
        broken = true;
      }
    } else if (c == '+' && plus == Plus::space) {
      c = ' ';
    }
    broken = broken || c == '\0';
    room[size++] = c;
  }
  return {{room, size}, broken};
}

}  // namespace tilegate::detail
