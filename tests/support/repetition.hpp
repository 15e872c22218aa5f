#pragma once

// A short notation for long requests.
//
//   `3*ab'    ababab
//   `3*l$,'   l0,l1,l2,   ($ counts the repeats)
//   `*ab'     ab, as often as there is room

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

namespace tilegate::test {

class Repetition {
 public:
  /// Any text is valid. The result has `size` bytes at most.
  static std::string expand(std::string_view text, std::size_t size) {
    // What is left once the counted repeats are written is shared among the others.
    Repetition counted(size, 0);
    counted.write(text, 0, 0);
    Repetition filled(size,
                      (size - counted.out_.size()) / std::max<std::size_t>(counted.fills_, 1));
    filled.write(text, 0, 0);
    return filled.out_;
  }

 private:
  static constexpr int kMaxDepth = 3;

  Repetition(std::size_t size, std::size_t fill_size) : size_(size), fill_size_(fill_size) {}

  void write(std::string_view text, std::size_t counter, int depth) {
    while (!text.empty() && out_.size() < size_) {
      const std::size_t mark = std::min(text.find_first_of(depth > 0 ? "`$" : "`"), text.size());
      out_.append(text.substr(0, mark));
      text.remove_prefix(mark);
      if (text.empty()) break;
      const std::size_t end = text[0] == '`' && depth < kMaxDepth ? closing_mark(text) : 0;
      if (end > 0) repeat(text.substr(1, end - 1), depth + 1);
      if (text[0] == '$') out_ += std::to_string(counter);
      text.remove_prefix(end + 1);
    }
    out_.resize(std::min(out_.size(), size_));
  }

  /// 0 if there is none.
  static std::size_t closing_mark(std::string_view text) {
    int open = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] == '`') ++open;
      if (text[i] == '\'' && --open == 0) return i;
    }
    return 0;
  }

  void repeat(std::string_view text, int depth) {
    const std::size_t star = text.find('*');
    if (star == text.npos) return;
    const bool fills = star == 0;
    std::size_t count = fills ? size_ : 0;
    std::from_chars(&text.front(), &text[star], count);
    fills_ += fills ? 1 : 0;
    const std::size_t most = fills ? out_.size() + fill_size_ : size_;
    const std::string_view piece = text.substr(star + 1);
    if (piece.find_first_of("`$") == piece.npos) return repeat_plain(piece, count, most);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t before = out_.size();
      write(piece, i, depth);
      if (out_.size() > most) out_.resize(before);
      if (out_.size() == before) return;
    }
  }

  /// By doubling, since tests are not optimised.
  void repeat_plain(std::string_view piece, std::size_t count, std::size_t most) {
    if (piece.empty() || out_.size() >= most) return;
    const std::size_t size = std::min(count, (most - out_.size()) / piece.size()) * piece.size();
    std::string repeats(piece);
    while (repeats.size() < size) repeats += repeats;
    out_.append(repeats, 0, size);
  }

  std::size_t size_;
  std::size_t fill_size_;
  std::size_t fills_ = 0;
  std::string out_;
};

}  // namespace tilegate::test
