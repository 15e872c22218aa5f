#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/report.hpp"

namespace tilegate::policy_file {

inline constexpr std::size_t kMaxDepth = 32;
/// Keys and values of all files together, with every alias counted as what it stands for.
inline constexpr std::size_t kMaxValues = 10'000'000;

struct TreeNode {
  enum class Kind : std::uint8_t { null, text, list, mapping };

  Kind kind = Kind::null;
  bool is_aliased = false;  ///< Whether an alias refers to it.
  bool is_plain = false;    ///< Text without quotes, which other programs may take for a number.
  int line = 0;
  int column = 0;
  std::string text;
  /// A list's items, or a mapping's keys and values by turns. Keys are text, and unique.
  std::vector<const TreeNode*> children;

  /// The single value that a mapping has under `key`; empty if there is none.
  std::string_view text_under(std::string_view key) const;
};

/// One YAML file as a tree without cycles, with `<<` merged.
///
/// It is built from the parser's events because `YAML::Node` accepts duplicate keys, does not
/// merge, and puts no bound on what aliases stand for.
struct Document {
  std::shared_ptr<const std::string> file;
  std::deque<TreeNode> nodes = {};
  const TreeNode* root = nullptr;  ///< Null if the text is no YAML or is past a limit.
  std::size_t bytes = 0;           ///< Of its text.
  std::size_t values = 0;          ///< What it takes of `kMaxValues`.
};

/// What a text takes of `kMaxValues`. Long text counts for more, so that aliases cannot multiply it
/// without bound.
inline std::size_t values_in(std::string_view text) { return 1 + text.size() / 64; }

/// `most_values` is what the policy's other files have left of `kMaxValues`.
void parse_document(std::string_view source, Document& document, std::size_t most_values,
                    Report& report);

}  // namespace tilegate::policy_file
