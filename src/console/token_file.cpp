#include "console/token_file.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "admin/error.hpp"
#include "policy/yaml_text.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::console {
namespace {

User read_user(const std::vector<std::string>& words) {
  if (words.size() != 3) throw admin::Error("write NAME ROLE SHA256, with no blank in the name");
  if (!policy_file::is_utf8(words[0])) throw admin::Error("the name is not UTF-8 text");
  if (words[1] != "admin" && words[1] != "viewer") {
    throw admin::Error("the role must be `admin` or `viewer`");
  }
  const std::string digest = words[2] == "-" ? "" : absl::AsciiStrToLower(words[2]);
  if (!digest.empty() &&
      (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != digest.npos)) {
    throw admin::Error("the third word must be the token's digest, which `tilegate key` prints");
  }
  return {words[0], words[1] == "admin", digest};
}

}  // namespace

std::vector<User> parse_token_file(std::string_view text, std::string_view file_name) {
  if (text.find('\0') != text.npos) {
    throw admin::Error(fmt::format("{} is not UTF-8 text; save it as that", file_name));
  }
  // Files that were joined have a byte order mark each.
  const std::string lines = absl::StrReplaceAll(
      detail::to_absl(text), {{"\r\n", "\n"}, {"\r", "\n"}, {"\xEF\xBB\xBF", ""}});
  std::vector<User> users;
  int number = 0;
  for (const auto line : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty()) continue;
    try {
      const User user = read_user(words);
      const auto conflicts = [&](const User& other) {
        return other.name == user.name ? other.is_admin != user.is_admin
                                       : !user.digest.empty() && other.digest == user.digest;
      };
      if (std::any_of(users.begin(), users.end(), conflicts)) {
        throw admin::Error("a name must have one role, and a token one name");
      }
      users.push_back(user);
    } catch (const admin::Error& error) {
      throw admin::Error(fmt::format("{}:{}: {}", file_name, number, error.what()));
    }
  }
  return users;
}

}  // namespace tilegate::console
