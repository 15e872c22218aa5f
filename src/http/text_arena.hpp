#pragma once

#include <array>
#include <cstddef>
#include <forward_list>
#include <string>
#include <string_view>

namespace tilegate::http {

/// Room for one request's decoded text. Nothing in it ever moves, and an ordinary request's fits
/// without the heap.
class TextArena {
 public:
  TextArena() {}  // `= default` would let `TextArena{}` zero the room.
  TextArena(const TextArena&) = delete;
  TextArena& operator=(const TextArena&) = delete;

  char* allocate(std::size_t size) {
    if (size > room_.size() - used_) return overflow_.emplace_front(size, '\0').data();
    used_ += size;
    return room_.data() + (used_ - size);
  }

  /// A copy of `text` that lives as long as the arena.
  std::string_view keep(std::string_view text) {
    char* const copy = allocate(text.size());
    return {copy, text.copy(copy, text.size())};
  }

 private:
  std::size_t used_ = 0;
  std::forward_list<std::string> overflow_;
  std::array<char, 512> room_;
};

}  // namespace tilegate::http
