#pragma once

// What yaml-cpp misses or misreads in a file's raw text.

#include <string>
#include <string_view>
#include <vector>

namespace tilegate::policy_file {

/// The same document, in a form that the parser reads rightly.
std::string prepare_for_parser(std::string_view source);

bool is_utf8(const std::string& text);

/// The lines, counted from 0, that have a tab in their indentation.
std::vector<int> tabbed_lines(std::string_view text);

/// The likeliest cure for the parser's `message` about a line, counted from 1. It never shows the
/// line, which may hold a secret.
std::string syntax_remedy(std::string_view message, std::string_view text, int line);

}  // namespace tilegate::policy_file
