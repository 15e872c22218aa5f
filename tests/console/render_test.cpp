// A save checks the tree that `render_yaml` returns, and servers parse its text. They must agree.

#include "admin/editing/render.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "admin/editing/safe_file.hpp"
#include "admin/error.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::admin {
namespace {

void expect_same_places(const TreeNode& rendered, const TreeNode& parsed) {
  ASSERT_EQ(rendered.is_plain, parsed.is_plain) << rendered.text;
  if (rendered.kind == TreeNode::Kind::null) return;  // The parser places it at its key.
  ASSERT_EQ(std::pair(rendered.line, rendered.column), std::pair(parsed.line, parsed.column));
  for (std::size_t i = 0; i < rendered.children.size(); ++i) {
    expect_same_places(*rendered.children[i], *parsed.children[i]);
  }
}

void expect_parser_agrees(const TreeNode& tree) {
  const FileContent rendered = render_yaml(tree, "policy.yaml");
  SCOPED_TRACE(rendered.text);
  const FileContent parsed = parse_content(rendered.text, "policy.yaml");
  ASSERT_TRUE(same_tree(&tree, rendered.document->root));
  ASSERT_TRUE(same_tree(&tree, parsed.document->root));
  expect_same_places(*rendered.document->root, *parsed.document->root);
  EXPECT_EQ(rendered.document->values, parsed.document->values);
  EXPECT_EQ(render_yaml(*parsed.document->root, "").text, rendered.text);
}

TEST(RenderYaml, KeepsEveryPairOfAwkwardPieces) {
  std::vector<std::string> pieces = {"",           "a",      "1",      "null",
                                     "---",        "...",    "\n",     "\r",
                                     "\t",         "\x7f",   "\u0085", "\u00a0",
                                     "\u2028",     "\ufeff", "\uffff", "\u00fc",
                                     "\U0001F5FA", "\x04",   {'\0'},   std::string(70, 'x')};
  for (const char sign : std::string_view(" -?:,[]{}#&*!|>'\"%@`~\\="))
    pieces.emplace_back(1, sign);
  for (const std::string& first : pieces) {
    for (const std::string& second : pieces) {
      const std::string both = first + second;
      for (const std::string& text : {both, "a" + both}) {
        // As if a parser had found it without quotes, which is the harder case.
        const TreeNode word = {TreeNode::Kind::text, false, true, 0, 0, text, {}};
        const TreeNode list = {TreeNode::Kind::list, false, false, 0, 0, "", {&word, &word}};
        const TreeNode inner = {TreeNode::Kind::mapping, false, false, 0, 0, "", {&word, &list}};
        const TreeNode root = {TreeNode::Kind::mapping, false, false, 0, 0, "", {&word, &inner}};
        ASSERT_NO_FATAL_FAILURE(expect_parser_agrees(root));
      }
    }
  }
}

TEST(RenderYaml, KeepsTheExamplesAndTheirMeaning) {
  int policies = 0;
  const auto examples = std::filesystem::path(TILEGATE_TEST_DATA) / "../../examples";
  for (const auto& each : std::filesystem::recursive_directory_iterator(examples)) {
    if (each.path().filename() != "policy.yaml") continue;
    ++policies;
    const FileContent original = parse_content(read_whole_file(each.path()), "");
    expect_parser_agrees(*original.document->root);
    EXPECT_EQ(required(parse_policy(render_yaml(*original.document->root, "").text))->version(),
              required(parse_policy(original.text))->version());
  }
  EXPECT_GE(policies, 5);
}

TEST(RenderYaml, KeepsNestedAndEmptyBlocksAndWritesOutAliases) {
  const FileContent original =
      parse_content("a: &x {b: [[1, 2], [], {}, ~, {c: ~}]}\nd: {<<: *x, e: '007'}\n", "");
  expect_parser_agrees(*original.document->root);
}

}  // namespace
}  // namespace tilegate::admin
