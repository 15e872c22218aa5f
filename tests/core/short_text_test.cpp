#include "tilegate/detail/short_text.hpp"

#include <gtest/gtest.h>

#include <string>

#include "tilegate/detail/text.hpp"

namespace tilegate::test {
namespace {

constexpr std::string_view kDistinctLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN";

TEST(ShortText, CopiesEverySizeAndNothingMore) {
  for (std::size_t size = 0; size <= kDistinctLetters.size(); ++size) {
    const std::string text(kDistinctLetters.substr(0, size));
    std::string target(size + 2, '.');
    detail::copy_short(text, &target[1]);
    EXPECT_EQ(target, "." + text + ".");
  }
}

TEST(ShortText, SeesADifferenceInAnyByteOrInSize) {
  for (std::size_t size = 0; size <= kDistinctLetters.size(); ++size) {
    const std::string text(kDistinctLetters.substr(0, size));
    EXPECT_TRUE(detail::same_short(text, kDistinctLetters.substr(0, size)));
    EXPECT_FALSE(detail::same_short(text, text + "."));
    for (std::size_t i = 0; i < size; ++i) {
      std::string other = text;
      other[i] = '.';
      EXPECT_FALSE(detail::same_short(text, other)) << other;
    }
  }
}

TEST(ShortText, IgnoresTheCaseOfAsciiLettersAndOfNothingElse) {
  for (const std::size_t size : {1U, 4U, 7U, 9U, 16U, 17U}) {
    std::string a(size, 'x');
    std::string b(size, 'X');
    for (std::size_t at = 0; at < size; ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        for (const int difference : {0, 0x01, 0x20, 0x80, 0xA0}) {
          a[at] = static_cast<char>(byte);
          b[at] = static_cast<char>(byte ^ difference);
          ASSERT_EQ(detail::equals_ignoring_case(a, b), absl::EqualsIgnoreCase(a, b)) << a << b;
        }
      }
      a[at] = b[at] = '-';
    }
  }
}

}  // namespace
}  // namespace tilegate::test
