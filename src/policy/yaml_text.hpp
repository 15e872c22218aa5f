#pragma once

// What yaml-cpp misses or misreads in a file's raw text.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tilegate::policy_file {

struct PreparedText {
  std::string_view text;  ///< The source, or else `edited`. Most files need no copy.
  std::unique_ptr<const std::string> edited = {};
  int shifted_line = -1;  ///< Counted from 0: the line before which `kDocumentStart` was put.
};

/// Tells the parser that a whole JSON document is not one long key, which it would have to keep.
inline constexpr std::string_view kDocumentStart = "--- ";

/// The same document, in a form that the parser reads rightly. `source` must outlive it.
PreparedText prepare_for_parser(std::string_view source);

bool is_utf8(std::string_view text);

/// The lines, counted from 0, that have a tab in their indentation.
std::vector<int> tabbed_lines(std::string_view text);

/// The likeliest cure for the parser's `message` about a line, counted from 1. It never shows the
/// line, which may hold a secret.
std::string syntax_remedy(std::string_view message, std::string_view text, int line);

}  // namespace tilegate::policy_file
