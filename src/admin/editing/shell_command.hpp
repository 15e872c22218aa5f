#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string>
#include <vector>

namespace tilegate::admin {

/// Runs `command` in /bin/sh, with `variables` (`NAME=value`) added to the environment and its
/// output on standard error. Thread-safe. Blocks until it ends, or kills it and its children after
/// `timeout`. The message of a failure completes the words "the command".
absl::Status run_shell_command(std::string command, std::vector<std::string> variables,
                               std::chrono::seconds timeout);

}  // namespace tilegate::admin
