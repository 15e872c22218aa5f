#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <thread>

#include "drawing/map.hpp"
#include "server/server.hpp"
#include "service/assets.hpp"

namespace tile_server {
namespace {

constexpr int kBadUsage = 2;

/// Prints a message without any argument that may hold a password: a URL in the wrong place is
/// quoted as a file that cannot be read, or as a number that is none.
void complain(std::string message, int argc, char** argv) {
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

int run(int argc, char** argv) {
  Settings settings;
  settings.workers = std::max(std::thread::hardware_concurrency(), 1U);
  std::string& dataset = settings.dataset;
  auto timeout = settings.timeout.count();

  CLI::App app(
      "Serves map tiles and a WMS within the limits of a policy, which it reloads as it changes.",
      "tilegate-tile-server");
  app.add_option("--policy", settings.policy, "The policy file")->type_name("FILE")->required();
  app.add_option("DATASET", dataset, "A raster or vector dataset; a world map if there is none");
  app.add_option("--audit", settings.audit, "Where to record refusals and policies")
      ->type_name("FOLDER")
      ->envname("TILEGATE_AUDIT");
  app.add_option("--metrics-file", settings.metrics_file,
                 "Counts shared with this host's other servers")
      ->type_name("FILE");
  app.add_flag_callback(
      "--no-watch", [&] { settings.watch = false; }, "Reload the policy only on SIGHUP");
  app.option_defaults()->always_capture_default();
  app.add_option("--store", settings.store, "Where the counters are kept")
      ->type_name("URL")
      ->envname("TILEGATE_STORE");
  app.add_option("--listen", settings.listen, "Port 0 takes a free one")->type_name("HOST:PORT");
  app.add_option("--workers", settings.workers, "Threads that draw")->check(CLI::Range(1, 1024));
  app.add_option("--queue", settings.queue, "Requests that may wait to be drawn");
  app.add_option("--timeout", timeout, "Seconds to receive a request or send a response")
      ->check(CLI::Range(1, 3600));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ExtrasError&) {
    complain(
        "An unknown option, or a second dataset (not shown, in case it is a secret); see --help",
        argc, argv);
    return kBadUsage;
  } catch (const CLI::ParseError& error) {
    complain(fmt::format("{}; see --help", error.what()), argc, argv);
    return kBadUsage;
  }
  settings.timeout = std::chrono::seconds(timeout);

  const auto map = dataset.empty() ? open_world_atlas(sample_atlas()) : open_map(dataset);
  const absl::Status status = map.ok() ? run_server(settings, **map) : map.status();
  if (!status.ok()) complain(std::string(status.message()), argc, argv);
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace tile_server

int main(int argc, char** argv) {
  try {
    return tile_server::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
