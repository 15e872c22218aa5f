#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "admin/input.hpp"
#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::cli {
namespace {

std::string read_key(const std::string& source) {
  constexpr std::size_t kLongestKey = 4096;
  // What names no file is most likely the key itself.
  if (source != "-" && access(source.c_str(), R_OK) != 0) {
    throw Error(
        fmt::format("cannot read that file: {}; give a key on standard input, to `tilegate key -`",
                    last_error()));
  }
  admin::Input input(source);
  std::string key = input.read_all(kLongestKey);
  absl::StripAsciiWhitespace(&key);
  const auto visible = [](char c) { return absl::ascii_isgraph(static_cast<unsigned char>(c)); };
  if (key.empty() || !std::all_of(key.begin(), key.end(), visible)) {
    throw Error(
        fmt::format("'{}' must hold one key: plain ASCII, with no blank in it", input.name()));
  }
  return key;
}

}  // namespace

Exit run(const KeyCommand& command) {
  const bool fresh = command.source.empty();
  const std::string key = fresh ? required(generate_api_key()) : read_key(command.source);
  const std::string digest = fmt::format("{:02x}", fmt::join(digest_api_key(key), ""));
  if (command.json) {
    Json result;
    if (fresh) result["key"] = key;
    result["api_key_sha256"] = digest;
    print_json(result);
    return Exit::success;
  }
  Table table;
  if (fresh) table.add({"key:", key});
  table.add({"api_key_sha256:", digest});
  table.print();
  if (fresh)
    tell(
        "\nHand the key to the consumer now, for it is kept nowhere. Only the digest goes in the "
        "policy.");
  return Exit::success;
}

}  // namespace tilegate::cli
