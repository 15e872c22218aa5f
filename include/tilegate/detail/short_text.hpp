#pragma once

// Names are short, and a call of the C library takes longer than two moves that overlap.

#include <cstddef>
#include <cstring>
#include <string_view>

namespace tilegate::detail {

/// Whether the first and the last `kSize` bytes make up the text.
template <std::size_t kSize>
bool is_two_ends(std::string_view text) {
  return text.size() - kSize <= kSize;
}

template <std::size_t kSize>
void copy_ends(std::string_view text, char* target) {
  std::memcpy(target, text.data(), kSize);
  std::memcpy(target + text.size() - kSize, &text[text.size() - kSize], kSize);
}

template <std::size_t kSize>
bool same_ends(std::string_view a, std::string_view b) {
  return std::memcmp(a.data(), b.data(), kSize) == 0 &&
         std::memcmp(&a[a.size() - kSize], &b[a.size() - kSize], kSize) == 0;
}

inline void copy_short(std::string_view text, char* target) {
  if (is_two_ends<16>(text)) return copy_ends<16>(text, target);
  if (is_two_ends<8>(text)) return copy_ends<8>(text, target);
  if (is_two_ends<4>(text)) return copy_ends<4>(text, target);
  // GCC turns a `memcpy` of bounded size into `rep movs`, which is slow to start.
  if (!text.empty()) std::memmove(target, text.data(), text.size());
}

inline bool same_short(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  if (a.empty()) return true;
  if (is_two_ends<4>(a)) return same_ends<4>(a, b);
  if (is_two_ends<8>(a)) return same_ends<8>(a, b);
  return a == b;
}

}  // namespace tilegate::detail
