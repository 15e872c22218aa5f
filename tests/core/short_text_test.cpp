#include "tilegate/detail/short_text.hpp"

#include <gtest/gtest.h>

#include <string>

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

}  // namespace
}  // namespace tilegate::test
