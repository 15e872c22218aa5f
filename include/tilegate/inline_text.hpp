#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tilegate/detail/short_text.hpp"

namespace tilegate {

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
    detail::copy_short(text, bytes_.data());
    return *this;
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::uint8_t size_ = 0;
  std::array<char, kCapacity> bytes_;
};

}  // namespace tilegate
