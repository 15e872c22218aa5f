#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace tilegate::cli {

struct GeneratedFile {
  std::string name;
  std::string text;
};

/// What it takes to run a host in front of a map server, from the policy's folder.
struct HostSetup {
  /// Throws `BadUsage` if an option is wrong.
  explicit HostSetup(const InitCommand& command);

  std::vector<GeneratedFile> files;
  std::vector<std::string> commands;  ///< For a shell, in order.
  bool uses_forward_auth = false;
  std::string url;  ///< Where clients find what the upstream's URL named.
};

}  // namespace tilegate::cli
