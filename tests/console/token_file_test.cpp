#include "console/token_file.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "admin/error.hpp"

namespace tilegate::console {
namespace {

/// The names, or the message.
std::string users_in(const std::string& text) try {
  std::string names;
  for (const User& user : parse_token_file(text, "tokens")) names += user.name + ';';
  return names;
} catch (const admin::Error& error) {
  return error.what();
}

TEST(TokenFile, EveryKindOfLineBreakEndsAComment) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(users_in(fmt::format("alice admin - # Until May{0}bob viewer -{0}", end)),
              "alice;bob;");
    EXPECT_EQ(users_in(fmt::format("# Staff{0}{0}bob owner -", end)),
              "tokens:3: the role must be `admin` or `viewer`");
  }
}

TEST(TokenFile, NoByteOrderMarkIsPartOfAName) {
  EXPECT_EQ(users_in("\ufeffalice admin -\n\ufeffbob viewer -\n"), "alice;bob;");
}

TEST(TokenFile, AnotherEncodingIsNamedAsTheCause) {
  EXPECT_EQ(users_in({'\xFF', '\xFE', 'a', 0, ' ', 0}),
            "tokens is not UTF-8 text; save it as that");
  EXPECT_EQ(users_in("# F\xFCr uns\nj\xFCrgen admin -"), "tokens:2: the name is not UTF-8 text");
  EXPECT_EQ(users_in("j\u00fcrgen admin -"), "j\u00fcrgen;");
}

}  // namespace
}  // namespace tilegate::console
