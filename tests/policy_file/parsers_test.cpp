#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "support/yaml_trees.hpp"

namespace tilegate::test {
namespace {

TEST(YamlParsers, UsualFilesTakeTheFastPath) {
  for (const char* text :
       {"security:\n  - name: a\n    keys: [{name: \"b\", origins: ['*.c']}]\n",
        "\xEF\xBB\xBF# M\xC3\xBCller\r\nx-a: &a {rate: 1}\r\nanonymous: {<<: *a, burst: ~}\r\n",
        "{\n\t\"security\": [\n\t\t{\"name\": \"\\ud83d\\ude00\"}\n\t]\n}",
        "a: 1\n\t\n  \t# Tabs on lines that hold nothing.\r\n\t \r\nb: 2",
        "---\ndescription: >\n  two\n  lines\nother: one that\n  is wrapped\n"}) {
    const YamlTrees trees(text);
    EXPECT_EQ(trees.by_libyaml(), trees.by_yaml_cpp()) << text;
    EXPECT_NE(trees.by_yaml_cpp(), "refused") << text;
  }
}

TEST(YamlParsers, WhatOnlyYamlCppReadsRightlyIsLeftToIt) {
  for (const char* text : {"# M\xFCller\na: 1", "a: &x.y 1\nb: *x.y", "a: &x:y 1", "a: \"it\\'s\"",
                           "a: one\xE2\x80\xA8two", "a: !!str 1", "a: '\n\n'"}) {
    const YamlTrees trees(text);
    EXPECT_EQ(trees.by_libyaml(), std::nullopt) << text;
    EXPECT_NE(trees.by_yaml_cpp(), "refused") << text;
  }
}

TEST(YamlParsers, AgreeOnRandomText) {
  const std::vector<std::string> pieces = {"a",  "c d",  "1",   ": ", ":",        "- ",
                                           "\n", "\n  ", " ",   ", ", "[",        "]",
                                           "{",  "}",    "\"",  "'",  " #c",      "&x ",
                                           "*x", "<<: ", "|",   ">+", "? ",       "\\",
                                           "\t", "\r\n", "---", "~",  "\xC3\xA9", "a: b\n"};
  std::mt19937 random(1);
  int taken = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = i % 2 == 0 ? "z: " : "";
    for (auto left = random() % 10; left > 0; --left) text += pieces[random() % pieces.size()];
    const YamlTrees trees(text);
    ASSERT_TRUE(trees.agree()) << absl::CEscape(text);
    taken += trees.by_libyaml() ? 1 : 0;
  }
  EXPECT_GT(taken, 5000);
}

}  // namespace
}  // namespace tilegate::test
