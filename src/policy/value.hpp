#pragma once

#include <absl/types/span.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/document.hpp"
#include "policy/report.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::policy_file {

/// A place in a document, read as one type or another.
///
/// Each reading gives nothing if the value is absent or null. If it is malformed, the reading
/// reports why and gives nothing too.
class Value {
 public:
  Value(const Document& document, Report& report)
      : document_(&document), report_(&report), node_(document.root), place_(document.root) {}

  /// The value under `key`, which messages call `name`. Without a node it is absent.
  Value child(std::string_view name, const TreeNode* node, const TreeNode* key = nullptr) const;

  /// Whether the key is there, if only with a null.
  bool written() const { return node_ != nullptr; }
  bool present() const { return written() && node_->kind != TreeNode::Kind::null; }
  bool is(TreeNode::Kind kind) const { return written() && node_->kind == kind; }
  /// Whether it is absent, null, `''`, `[]` or `{}`.
  bool empty() const { return !written() || (node_->children.empty() && node_->text.empty()); }

  const TreeNode* node() const { return node_; }
  std::string_view name() const { return name_; }
  Report& report() const { return *report_; }

  /// Where the value is or, if it is absent, the mapping that lacks it.
  Origin origin() const;
  /// Where its key is.
  Origin key_origin() const;

  void error(std::string cause, std::string remedy) const;
  /// Reports that the value, which is text, is not `expected`.
  void reject(std::string_view expected, std::string remedy) const;
  /// Whether it is of this kind. Reports it if it is present and of another.
  bool expect(TreeNode::Kind kind, std::string_view remedy) const;

  std::optional<std::string> text() const;
  std::optional<bool> flag() const;
  std::optional<double> number(double least, double most) const;
  std::optional<double> positive_number() const;
  std::optional<Units> whole(Units least = 0, Units most = kMaxUnits) const;

  /// The one of `names` that it spells, as the enumerator with that index.
  template <typename Enum>
  std::optional<Enum> choice(absl::Span<const std::string_view> names) const {
    const std::optional<std::size_t> index = index_in(names);
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  /// A list's items but for nulls. Anything else stands for a list of itself.
  std::vector<Value> items() const;
  std::vector<std::string> texts() const;
  /// A mapping whose keys are the author's own: each key, and its value.
  std::vector<std::pair<Value, Value>> entries(std::string_view remedy) const;

 private:
  std::optional<std::size_t> index_in(absl::Span<const std::string_view> names) const;
  std::optional<double> any_number() const;

  const Document* document_;
  Report* report_;
  const TreeNode* node_;
  const TreeNode* place_;
  std::string_view name_ = "policy";
};

/// Reads `12`, `0.5`, `1_000_000` or `1e6`. The result is finite.
std::optional<double> parse_number(std::string_view text);

/// In lower case, without the blanks around it.
std::string folded(std::string_view text);

}  // namespace tilegate::policy_file
