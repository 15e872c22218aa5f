#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tilegate::detail {

/// Text of at most `kCapacity` bytes that is kept by value, without the heap.
template <std::size_t kCapacity>
class InlineText {
  static_assert(kCapacity <= UINT8_MAX);

 public:
  InlineText() {}  // `= default` would let `InlineText{}` zero the room.

  /// Keeps the first `kCapacity` bytes.
  InlineText(std::string_view text) { *this = text; }
  InlineText& operator=(std::string_view text) {
    text = text.substr(0, kCapacity);
    size_ = static_cast<std::uint8_t>(text.size());
    // GCC turns a `memcpy` of bounded size into `rep movs`, which is slow to start.
    if (!text.empty()) std::memmove(bytes_.data(), text.data(), text.size());
    return *this;
  }

  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::uint8_t size_ = 0;
  std::array<char, kCapacity> bytes_;
};

}  // namespace tilegate::detail
