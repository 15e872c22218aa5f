#include "policy/tree_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tilegate::policy_file {

TreeBuilder::TreeBuilder(const PreparedText& prepared, Document& document, std::size_t most_values,
                         Report& report)
    : document_(document),
      most_values_(most_values),
      report_(report),
      tabbed_lines_(tabbed_lines(prepared.text)),
      shifted_line_(prepared.shifted_line) {}

void TreeBuilder::add_null(Mark mark, Anchor anchor) {
  if (open_.empty()) return;  // An empty document, such as follows a last `---`.
  // The mark of an empty value is that of whatever comes next.
  complete({&make(TreeNode::Kind::null, awaits_value() ? last_mark_ : mark)}, anchor);
}

void TreeBuilder::add_text(Mark mark, std::string_view tag, Anchor anchor, std::string_view text) {
  TreeNode& node = make(TreeNode::Kind::text, mark);
  // yaml-cpp takes a tab for no indentation at all, and would move the key to another level.
  if (!open_.empty() && !open_.back().in_brackets &&
      std::binary_search(tabbed_lines_.begin(), tabbed_lines_.end(), mark.line)) {
    abandon(mark, "this line is indented with a tab", "indent with spaces, not tabs");
  }
  if (!is_utf8(text)) abandon(mark, "this text is not UTF-8", "save the file as UTF-8");
  if (tag.size() > 1 && tag[0] == '!') {
    abandon(mark, "YAML tags such as `!env` and `!include` have no meaning here",
            "write the value itself, or list other files under `include`");
  }
  node.text = text;
  node.is_plain = tag == "?";
  spend(values_in(text) - 1, mark);
  complete({&node, values_in(text)}, anchor);
}

void TreeBuilder::add_alias(Mark mark, Anchor anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    abandon(mark, "this alias stands inside its own anchor", "refer to something that has ended");
  }
  spend(found->second.values, mark);
  found->second.node->is_aliased = true;
  complete(found->second, kNoAnchor);
}

void TreeBuilder::open(TreeNode::Kind kind, Mark mark, Anchor anchor, bool in_brackets) {
  if (open_.size() == kMaxDepth) {
    abandon(mark, fmt::format("lists and mappings are nested more than {} deep", kMaxDepth),
            "check the brackets and the indentation");
  }
  open_.push_back({&make(kind, mark), anchor, 1, in_brackets, children_.size()});
}

void TreeBuilder::close() {
  const Open closed = open_.back();
  open_.pop_back();
  if (closed.node->kind == TreeNode::Kind::mapping) {
    resolve_keys(*closed.node, closed.first_child);
  } else {
    closed.node->children.assign(children_.data() + closed.first_child,
                                 children_.data() + children_.size());
  }
  children_.resize(closed.first_child);
  complete({closed.node, closed.values}, closed.anchor);
}

void TreeBuilder::finish() {
  document_.root = root_ != nullptr ? root_ : &document_.nodes.emplace_back();
}

int TreeBuilder::column_of(Mark mark) const {
  const int shift = mark.line == shifted_line_ ? static_cast<int>(kDocumentStart.size()) : 0;
  return std::max(mark.column - shift, 0) + 1;
}

void TreeBuilder::abandon(Mark mark, std::string cause, std::string remedy) {
  report_.error(at(mark), std::move(cause), std::move(remedy));
  throw Abandoned();
}

void TreeBuilder::error(const TreeNode& node, std::string cause, std::string remedy) {
  report_.error({document_.file, node.line, node.column}, std::move(cause), std::move(remedy));
}

bool TreeBuilder::awaits_value() const {
  const Open& parent = open_.back();
  return parent.node->kind == TreeNode::Kind::mapping &&
         (children_.size() - parent.first_child) % 2 == 1;
}

void TreeBuilder::spend(std::size_t values, Mark mark) {
  if (values > most_values_ - document_.values) {
    abandon(mark, fmt::format("with its aliases the policy has more than {} values", kMaxValues),
            "put shared rules in a tier, and refer to it by name");
  }
  document_.values += values;
}

TreeNode& TreeBuilder::make(TreeNode::Kind kind, Mark mark) {
  if (root_ != nullptr) {
    abandon(mark, "a second YAML document starts here", "remove the `---`, or use `include`");
  }
  spend(1, mark);
  last_mark_ = mark;
  TreeNode& node = document_.nodes.emplace_back();
  node.kind = kind;
  node.line = mark.line + 1;
  node.column = column_of(mark);
  return node;
}

void TreeBuilder::complete(Subtree subtree, Anchor anchor) {
  if (anchor != kNoAnchor) anchors_[anchor] = subtree;
  if (open_.empty()) {
    root_ = subtree.node;
    return;
  }
  children_.push_back(subtree.node);
  open_.back().values += subtree.values;
}

void TreeBuilder::resolve_keys(TreeNode& mapping, std::size_t first_child) {
  mapping.children.reserve(children_.size() - first_child);
  std::vector<const TreeNode*> merged;
  keys_.clear();
  for (std::size_t i = first_child; i + 1 < children_.size(); i += 2) {
    const TreeNode& key = *children_[i];
    const TreeNode* value = children_[i + 1];
    if (key.kind != TreeNode::Kind::text) {
      error(key, "this key is not text", "put text that starts with { or [ in quotes");
    } else if (std::string_view(key.text) == "<<") {
      const auto sources =
          value->kind == TreeNode::Kind::list ? value->children : std::vector{value};
      merged.insert(merged.end(), sources.begin(), sources.end());
    } else if (const auto [first, fresh] = keys_.try_emplace(key.text, &key); !fresh) {
      error(key,
            fmt::format("the key {} is given twice, first on line {}", quote_key(key.text),
                        first->second->line),
            "keep one, or start a new list entry with `-`");
      if (value->kind == TreeNode::Kind::list) report_.mark_incomplete();
    } else {
      mapping.children.insert(mapping.children.end(), {&key, value});
    }
  }
  for (const TreeNode* source : merged) merge(*source, mapping);
}

void TreeBuilder::merge(const TreeNode& source, TreeNode& mapping) {
  if (source.kind != TreeNode::Kind::mapping) {
    error(mapping, "`<<` takes a mapping or a list of them", "give an alias such as `*base`");
    return;
  }
  for (std::size_t i = 0; i < source.children.size(); i += 2) {
    const TreeNode* key = source.children[i];
    if (!keys_.try_emplace(key->text, key).second) continue;
    mapping.children.insert(mapping.children.end(), {key, source.children[i + 1]});
  }
}

}  // namespace tilegate::policy_file
