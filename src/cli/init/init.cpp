#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <cstdio>
#include <filesystem>
#include <iostream>
#include <optional>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/init/host_setup.hpp"
#include "cli/init/site_policy.hpp"

namespace tilegate::cli {
namespace {

/// Writes none of them if one exists, unless `replace` is set.
void write_files(const std::vector<GeneratedFile>& files, bool replace) {
  for (const GeneratedFile& each : files) {
    std::error_code error;
    if (!replace && std::filesystem::exists(std::filesystem::symlink_status(each.name, error))) {
      throw Error(fmt::format("'{}' exists; name another {}, or replace it with --force", each.name,
                              files.size() == 1 ? "file" : "folder"));
    }
  }
  for (const auto& [path, text] : files) {
    std::FILE* const file = std::fopen(path.c_str(), replace ? "w" : "wx");
    const bool written = file != nullptr && std::fwrite(text.data(), text.size(), 1, file) == 1;
    const bool closed = file != nullptr && std::fclose(file) == 0;
    if (!written || !closed) {
      throw Error(fmt::format("cannot write '{}': {}", path, last_error()));
    }
  }
}

void tell_next_steps(const HostSetup& setup, const std::filesystem::path& policy) {
  const std::string name = policy.filename();
  tell("");
  tell(policy.has_parent_path()
           ? fmt::format("Start it in the folder {}:", policy.parent_path().string())
           : "Start it:");
  for (const std::string& command : setup.commands) tell("    " + command);
  tell("");
  tell(fmt::format("Your maps are then metered at {}", setup.url));
  tell("It starts in shadow mode, which refuses nobody for being over a limit.");
  tell("To see who would have been refused, and then why:");
  tell(R"(    grep -rh '"enforced":false' audit)");
  tell("    tilegate replay --audit audit --ip ADDRESS --at TIME");
  tell("");
  tell(fmt::format("To enforce the limits, set `enforce_percent: 100` in {}.", name));
  tell("The edit takes effect within about a second, with no restart.");
}

}  // namespace

Exit run(const InitCommand& command) {
  const auto setup = command.host.empty() ? std::nullopt : std::make_optional<HostSetup>(command);
  SitePolicy policy;
  policy.is_for_host = setup.has_value();
  policy.trusts_loopback = setup && setup->uses_forward_auth;
  for (const std::string& document : command.capabilities) policy.catalogue.read(document);
  if (command.path == "-") {
    std::cout << policy.text();
    return Exit::success;
  }

  std::vector<GeneratedFile> files = {{command.path, policy.text()}};
  if (!setup) {
    write_files(files, command.force);
    tell(fmt::format("Wrote {0}. Edit its paths and tiers, then run: tilegate check {0}",
                     command.path));
    return Exit::success;
  }
  std::vector<std::string> paths = {command.path};
  for (const auto& [name, text] : setup->files) {
    paths.push_back(std::filesystem::path(command.path).replace_filename(name));
    files.push_back({paths.back(), text});
  }
  write_files(files, command.force);
  tell(fmt::format("Wrote {}.", absl::StrJoin(paths, ", ")));
  tell_next_steps(*setup, command.path);
  return Exit::success;
}

}  // namespace tilegate::cli
