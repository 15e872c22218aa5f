#pragma once

#include <memory>
#include <string>

#include "admin/editing/tree.hpp"

namespace tilegate::admin {

/// A file's bytes, and their tree.
struct FileContent {
  std::string text;
  std::shared_ptr<const Document> document;
};

/// Writes a tree as block YAML, with its aliases written out. Throws `Error` if YAML cannot hold
/// it.
///
/// The document is the one that parsing the text would give, with every line and column. So a large
/// policy can be checked as a whole without the parser, which takes most of a load's time.
FileContent render_yaml(const TreeNode& root, const std::string& file_name);

/// Throws `Error` with the parser's messages.
FileContent parse_content(std::string text, const std::string& file_name);

}  // namespace tilegate::admin
