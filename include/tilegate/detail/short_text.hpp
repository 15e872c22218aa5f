#pragma once

// Names are short, and a call of the C library takes longer than two moves that overlap.

#include <cstddef>
#include <cstdint>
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

template <typename Word>
Word load_word(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Compares `kWords` words at each end. GCC would call `memcmp` wherever it expects few requests.
template <typename Word, std::size_t kWords = 1>
bool same_ends(std::string_view a, std::string_view b) {
  Word differences = 0;
  for (std::size_t at = 0; at < kWords * sizeof(Word); at += sizeof(Word)) {
    const std::size_t from_end = a.size() - sizeof(Word) - at;
    differences |= load_word<Word>(&a[at]) ^ load_word<Word>(&b[at]);
    differences |= load_word<Word>(&a[from_end]) ^ load_word<Word>(&b[from_end]);
  }
  return differences == 0;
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
  if (is_two_ends<4>(a)) return same_ends<std::uint32_t>(a, b);
  if (is_two_ends<8>(a)) return same_ends<std::uint64_t>(a, b);
  if (is_two_ends<16>(a)) return same_ends<std::uint64_t, 2>(a, b);
  return a == b;
}

}  // namespace tilegate::detail
