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
      ->type_name("FOLDER");
  app.add_option("--metrics-file", settings.metrics_file,
                 "Counts shared with this host's other servers")
      ->type_name("FILE");
  app.add_flag_callback(
      "--no-watch", [&] { settings.watch = false; }, "Reload the policy only on SIGHUP");
  app.option_defaults()->always_capture_default();
  app.add_option("--store", settings.store, "Where the counters are kept")->type_name("URL");
  app.add_option("--listen", settings.listen, "Port 0 takes a free one")->type_name("HOST:PORT");
  app.add_option("--workers", settings.workers, "Threads that draw")->check(CLI::Range(1, 1024));
  app.add_option("--queue", settings.queue, "Requests that may wait to be drawn");
  app.add_option("--timeout", timeout, "Seconds to receive a request or send a response")
      ->check(CLI::Range(1, 3600));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  settings.timeout = std::chrono::seconds(timeout);

  const auto map = dataset.empty() ? open_world_atlas(sample_atlas()) : open_map(dataset);
  const absl::Status status = map.ok() ? run_server(settings, **map) : map.status();
  if (!status.ok()) fmt::print(stderr, "{}\n", std::string(status.message()));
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
