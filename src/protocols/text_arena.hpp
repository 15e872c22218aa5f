#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <forward_list>
#include <string>
#include <string_view>
#include <utility>

namespace tilegate::protocols {

/// Room for one request's decoded text. Nothing in it ever moves, and an ordinary request's fits
/// without the heap.
class TextArena {
 public:
  TextArena() {}  // `= default` would let `TextArena{}` zero the room.
  TextArena(const TextArena&) = delete;
  TextArena& operator=(const TextArena&) = delete;

  char* allocate(std::size_t size) {
    if (size > left_) {
      left_ = std::max(size, kBlockSize);
      next_ = overflow_.emplace_front(left_, '\0').data();
    }
    left_ -= size;
    return std::exchange(next_, next_ + size);
  }

  /// A copy of `text` that lives as long as the arena.
  std::string_view keep(std::string_view text) {
    char* const copy = allocate(text.size());
    return {copy, text.copy(copy, text.size())};
  }

 private:
  static constexpr std::size_t kBlockSize = 4096;

  std::array<char, 512> room_;
  std::forward_list<std::string> overflow_;
  char* next_ = room_.data();
  std::size_t left_ = room_.size();
};

}  // namespace tilegate::protocols
