#pragma once

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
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

/// Below -255 for what is no hexadecimal digit.
constexpr int hex_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int letter = (c | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? 10 + letter : -256;
}

/// Decodes into `room`, which must hold `text.size()` bytes.
inline Decoded percent_decode(std::string_view text, Plus plus, char* room) {
  std::size_t size = 0;
  bool broken = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '%') {
      const int byte =
          i + 2 < text.size() ? 16 * hex_value(text[i + 1]) + hex_value(text[i + 2]) : -1;
      if (byte >= 0) {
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

/// The text with each byte percent-encoded for which `is_plain(unsigned char)` is false.
template <typename IsPlain>
std::string percent_encode(std::string_view text, IsPlain is_plain) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += is_plain(byte) ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// The same for all but letters, digits and these `signs`.
inline std::string percent_encode_but(std::string_view text, std::string_view signs) {
  return percent_encode(text, [signs](unsigned char byte) {
    return absl::ascii_isalnum(byte) || signs.find(static_cast<char>(byte)) != signs.npos;
  });
}

}  // namespace tilegate::detail
