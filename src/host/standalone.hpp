#pragma once

// What the hosts that are programs of their own share: flags, a log, and how they start.

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

#include "host/log.hpp"
#include "host/settings.hpp"

namespace tilegate::host {

/// Standard output is for the lines that scripts wait for. The rest goes to standard error.
inline void print_line(std::FILE* stream, std::string_view line) {
  std::fprintf(stream, "%.*s\n", static_cast<int>(line.size()), line.data());
  std::fflush(stream);
}

/// Opens a filter that logs to the standard streams, and starts its thread. `adjust` sets the
/// options that only this host needs.
inline absl::StatusOr<http::Filter> start_filter(
    Settings settings, absl::FunctionRef<void(http::FilterOptions&)> adjust) {
  std::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more must not end the server.
  settings.processes = Processes::one;
  const auto log = [](LogLevel /*level*/, std::string_view line) {
    print_line(line == kReloadedLine ? stdout : stderr, line);
  };
  http::FilterOptions options = filter_options(settings, log);
  adjust(options);
  auto filter = open_filter(settings, options);
  if (filter.ok()) filter->upkeep();  // Watches from now on, not only from the first request.
  return filter;
}

inline void add_filter_options(CLI::App& app, Settings& settings) {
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
      "--no-watch", [&settings] { settings.watch_policy = false; },
      "Reload the policy only on SIGHUP");
}

/// Prints a message, leaving out any argument that may hold a password. A URL given in the wrong
/// place would otherwise be quoted as an unreadable file or an invalid number.
inline void print_redacted(std::string message, int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::string value = argv[i];
    if (absl::StartsWith(value, "--")) value.erase(0, value.find('=') + 1);
    if ((absl::StrContains(value, "://") && absl::StrContains(value, "@")) ||
        absl::StrContains(value, "password=")) {
      absl::StrReplaceAll({{value, fmt::format("(argument {}, not shown)", i)}}, &message);
    }
  }
  print_line(stderr, message);
}

/// Reads the arguments, calls `serve`, and returns the exit status. `serve` fails by its status or
/// by an exception.
template <typename Serve>
int parse_and_serve(CLI::App& app, int argc, char** argv, Serve serve) {
  constexpr int kBadUsage = 2;
  const auto fail = [&](int exit_status, const std::string& message) {
    print_redacted(message, argc, argv);
    return exit_status;
  };
  try {
    app.parse(argc, argv);
    const absl::Status status = serve();
    return status.ok() ? 0 : fail(1, std::string(status.message()));
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ExtrasError&) {
    return fail(kBadUsage,
                "An unknown option, or an argument too many (not shown, in case it is a secret); "
                "see --help");
  } catch (const CLI::ParseError& error) {
    return fail(kBadUsage, fmt::format("{}; see --help", error.what()));
  } catch (const std::runtime_error& error) {
    return fail(1, error.what());
  }
}

}  // namespace tilegate::host
