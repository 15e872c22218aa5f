#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/starter_policy.hpp"

namespace tilegate::cli {

Exit run(const InitCommand& command) {
  if (command.path == "-") {
    std::cout << kStarterPolicy;
    return Exit::success;
  }
  std::FILE* const file = std::fopen(command.path.c_str(), command.force ? "w" : "wx");
  if (file == nullptr && errno == EEXIST) {
    throw Failure(
        fmt::format("'{}' exists; name another file, or replace it with --force", command.path));
  }
  const bool written =
      file != nullptr && std::fwrite(kStarterPolicy.data(), kStarterPolicy.size(), 1, file) == 1;
  const bool closed = file != nullptr && std::fclose(file) == 0;
  if (!written || !closed)
    throw Failure(fmt::format("cannot write '{}': {}", command.path, last_error()));
  tell(fmt::format("Wrote {0}. Edit its paths and tiers, then run: tilegate check {0}",
                   command.path));
  return Exit::success;
}

}  // namespace tilegate::cli
