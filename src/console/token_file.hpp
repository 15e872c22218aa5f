#pragma once

// The file that lists who may use the console. docs/reference/console.md describes it.

#include <string>
#include <string_view>
#include <vector>

namespace tilegate::console {

struct User {
  std::string name;
  bool is_admin = false;
  std::string digest;  ///< Empty for one whom only a proxy can name.
};

/// One user for each line. Throws `admin::Error` with `file_name` and the line's number. No message
/// quotes the line, which may hold a token in the place of its digest.
std::vector<User> parse_token_file(std::string_view text, std::string_view file_name);

}  // namespace tilegate::console
