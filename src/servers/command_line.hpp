#pragma once

// What the command lines of tilegate-tile-server and tilegate-rls share.

#include <absl/status/status.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <string>

namespace tilegate::servers {

template <typename Settings>
void add_filter_options(CLI::App& app, Settings& settings) {
  app.add_option("--policy", settings.policy, "The policy file")->type_name("FILE")->required();
  app.add_option("--store", settings.store, "Where the counters are kept")
      ->type_name("URL")
      ->capture_default_str()
      ->envname("TILEGATE_STORE");
  app.add_option("--audit", settings.audit, "Where to record refusals and policies")
      ->type_name("FOLDER")
      ->envname("TILEGATE_AUDIT");
  app.add_option("--metrics-file", settings.metrics_file,
                 "Counts shared with this host's other servers")
      ->type_name("FILE");
  app.add_flag_callback(
      "--no-watch", [&settings] { settings.watch = false; }, "Reload the policy only on SIGHUP");
}

/// Prints a message without any argument that may hold a password: a URL in the wrong place is
/// quoted as a file that cannot be read, or as a number that is none.
inline void complain(std::string message, int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::string value = argv[i];
    if (absl::StartsWith(value, "--")) value.erase(0, value.find('=') + 1);
    if ((absl::StrContains(value, "://") && absl::StrContains(value, "@")) ||
        absl::StrContains(value, "password=")) {
      absl::StrReplaceAll({{value, fmt::format("(argument {}, not shown)", i)}}, &message);
    }
  }
  fmt::print(stderr, "{}\n", message);
}

/// Reads the arguments, calls `serve`, and returns the exit status.
template <typename Serve>
int parse_and_serve(CLI::App& app, int argc, char** argv, Serve serve) {
  constexpr int kBadUsage = 2;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ExtrasError&) {
    complain(
        "An unknown option, or an argument too many (not shown, in case it is a secret); "
        "see --help",
        argc, argv);
    return kBadUsage;
  } catch (const CLI::ParseError& error) {
    complain(fmt::format("{}; see --help", error.what()), argc, argv);
    return kBadUsage;
  }
  const absl::Status status = serve();
  if (!status.ok()) complain(std::string(status.message()), argc, argv);
  return status.ok() ? 0 : 1;
}

}  // namespace tilegate::servers
