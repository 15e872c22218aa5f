#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "policy/document.hpp"
#include "policy/yaml_text.hpp"

namespace tilegate::policy_file {

/// Makes a `Document` from what a YAML parser reports, and enforces the limits on it.
class TreeBuilder {
 public:
  /// A place in the prepared text, counted from 0. The column is in bytes.
  struct Mark {
    int line = 0;
    int column = 0;
  };
  /// The number of an anchor, from 1.
  using Anchor = std::size_t;
  static constexpr Anchor kNoAnchor = 0;

  /// Thrown after an error that ends the parse, since a parser may offer no other way to stop it.
  struct Abandoned : std::exception {};

  /// `document` has its `file`, and may take up to `most_values`.
  TreeBuilder(const PreparedText& prepared, Document& document, std::size_t most_values,
              Report& report);

  void add_null(Mark mark, Anchor anchor);
  /// `tag` is `?` for plain text and `!` for quoted text, unless the file gives one.
  void add_text(Mark mark, std::string_view tag, Anchor anchor, std::string_view text);
  void add_alias(Mark mark, Anchor anchor);
  void open(TreeNode::Kind kind, Mark mark, Anchor anchor, bool in_brackets);
  void close();
  /// Sets the document's root.
  void finish();

  Origin at(Mark mark) const { return {document_.file, mark.line + 1, column_of(mark)}; }
  Origin last_read() const { return at(last_mark_); }

 private:
  /// A finished node, and how many values it stands for.
  struct Subtree {
    TreeNode* node = nullptr;
    std::size_t values = 1;
  };
  struct Open {
    TreeNode* node;
    Anchor anchor;
    std::size_t values;
    bool in_brackets;
    std::size_t first_child;  ///< In `children_`.
  };
  using KeyIndex = absl::flat_hash_map<std::string_view, const TreeNode*>;

  int column_of(Mark mark) const;
  [[noreturn]] void abandon(Mark mark, std::string cause, std::string remedy);
  void error(const TreeNode& node, std::string cause, std::string remedy);
  bool awaits_value() const;
  void spend(std::size_t values, Mark mark);
  TreeNode& make(TreeNode::Kind kind, Mark mark);
  void complete(Subtree subtree, Anchor anchor);
  void resolve_keys(TreeNode& mapping, std::size_t first_child);
  void merge(const TreeNode& source, TreeNode& mapping);

  Document& document_;
  std::size_t most_values_;
  Report& report_;
  std::vector<int> tabbed_lines_;
  int shifted_line_;
  const TreeNode* root_ = nullptr;
  Mark last_mark_;
  std::vector<Open> open_;
  std::vector<const TreeNode*> children_;  // Of all that are open.
  KeyIndex keys_;                          // Of the mapping that is being closed.
  absl::flat_hash_map<Anchor, Subtree> anchors_;
};

}  // namespace tilegate::policy_file
