#pragma once

#include <cstddef>
#include <exception>
#include <sstream>
#include <string>
#include <string_view>

namespace tilegate::policy_file {

/// A text for yaml-cpp that bounds how far the parser reads without reporting anything.
///
/// A bracket that might turn out to be a key makes it keep every token up to the closing one, at
/// some 250 bytes each, before any limit on what it reports can apply.
class BoundedLookahead final : public std::stringbuf {
 public:
  /// Of the brackets, commas and colons that stand outside lines of comment.
  static constexpr std::size_t kMaxSigns = 200'000;
  struct Exceeded : std::exception {};

  explicit BoundedLookahead(std::string_view text)
      : std::stringbuf(std::string(text), std::ios::in) {}

  void note_progress() { signs_ = 0; }

 private:
  std::streamsize xsgetn(char* bytes, std::streamsize most) override {
    const std::streamsize size = std::stringbuf::xsgetn(bytes, most);
    for (std::streamsize i = 0; i < size; ++i) count(bytes[i]);
    if (signs_ > kMaxSigns) throw Exceeded();
    return size;
  }

  void count(char c) {
    if (c == '\n') {
      line_start_ = '\0';
    } else if (line_start_ == '\0' && c != ' ') {
      line_start_ = c;
    }
    if (line_start_ != '#' && (c == '[' || c == '{' || c == ',' || c == ':')) ++signs_;
  }

  std::size_t signs_ = 0;
  char line_start_ = '\0';  // The first character of this line that is no space.
};

}  // namespace tilegate::policy_file
