#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <thread>

#include "drawing/map.hpp"
#include "host/standalone.hpp"
#include "server/server.hpp"
#include "service/assets.hpp"

namespace tile_server {
namespace {

int run(int argc, char** argv) {
  Settings settings;
  settings.filter.metrics = true;
  settings.workers = std::max(std::thread::hardware_concurrency(), 1U);
  std::string& dataset = settings.dataset;
  auto timeout = settings.timeout.count();

  CLI::App app(
      "Serves map tiles and a WMS within the limits of a policy, which it reloads as it changes.",
      "tilegate-tile-server");
  tilegate::host::add_filter_options(app, settings.filter);
  app.add_option("DATASET", dataset, "A raster or vector dataset; a world map if there is none");
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", settings.listen, "Port 0 takes a free one")->type_name("HOST:PORT");
  app.add_option("--workers", settings.workers, "Threads that draw")->check(CLI::Range(1, 1024));
  app.add_option("--queue", settings.queue, "Requests that may wait to be drawn");
  app.add_option("--timeout", timeout, "Seconds to receive a request or send a response")
      ->check(CLI::Range(1, 3600));
  return tilegate::host::parse_and_serve(app, argc, argv, [&] {
    settings.timeout = std::chrono::seconds(timeout);
    const auto map = dataset.empty() ? open_world_atlas(sample_atlas()) : open_map(dataset);
    return run_server(settings, *map);
  });  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it does not see `unique_ptr` free it.
}

}  // namespace
}  // namespace tile_server

int main(int argc, char** argv) try {
  return tile_server::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
