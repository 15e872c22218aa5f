#pragma once

// A policy file as a tree. Editing works on this, and not on a `PolicyDefinition`, so that whatever
// tilegate skips in a file is kept.

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/json.hpp"
#include "policy/document.hpp"
#include "tilegate/policy/diagnostics.hpp"

namespace tilegate::admin {

using policy_file::Document;
using policy_file::TreeNode;

/// Stands for the value of a key such as `password`, which an enmasse file may hold.
inline constexpr std::string_view kHiddenValue = "(hidden)";

/// Null if `mapping` is null, is no mapping, or lacks the key.
const TreeNode* member_of(const TreeNode* mapping, std::string_view key);
/// The items of the list under `key`; none if there is no such list.
const std::vector<const TreeNode*>& items_under(const TreeNode* mapping, std::string_view key);

/// Whether both have the same keys and text, in the same order. Either may be null.
bool same_tree(const TreeNode* a, const TreeNode* b);

/// Names stay text, even if they look like numbers, and secrets become `kHiddenValue`. `key` is
/// what the node stands under.
Json tree_json(const TreeNode& node, std::string_view key = {});

/// Unlike `tree_json`, it hides nothing and changes no value's type.
Json stored_json(const TreeNode& node);

/// The JSON pointer of the part of `node` that was written at `origin`'s line and column.
std::optional<std::string> pointer_to(const TreeNode& node, const Origin& origin);

/// Makes changed copies of nodes, and owns them. They refer to the unchanged nodes, which must
/// outlive them. Not thread-safe.
class Draft {
 public:
  /// Wherever `json` agrees with `old`, which may be null, the result keeps the spelling, the order
  /// and the hidden values of `old`. Throws `Error` for a key that YAML cannot hold.
  const TreeNode* from_json(const Json& json, const TreeNode* old, std::string_view key = {});

  /// `mapping`, with `entry` as the item of this `name` in the list under `key`. A new name goes
  /// last, and a null `entry` removes the item.
  const TreeNode* with_entry(const TreeNode& mapping, std::string_view key, std::string_view name,
                             const TreeNode* entry);

 private:
  TreeNode& make(TreeNode::Kind kind);
  const TreeNode* text(std::string value, bool is_plain);
  const TreeNode* word(const std::string& value);
  const TreeNode* list_from(const Json& json, const TreeNode* old, std::string_view key);
  const TreeNode* mapping_from(const Json& json, const TreeNode* old);

  std::deque<TreeNode> nodes_;
};

}  // namespace tilegate::admin
