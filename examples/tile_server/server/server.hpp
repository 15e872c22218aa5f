#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string>

#include "drawing/map.hpp"

namespace tile_server {

struct Settings {
  std::string policy;
  std::string dataset;  ///< Empty for the sample map.
  std::string store = "memory:";
  std::string listen = "127.0.0.1:8080";
  std::string audit;                 ///< A folder; empty for no audit trail.
  std::string metrics_file;          ///< Empty to count by itself.
  bool watch = true;                 ///< Whether a changed policy file takes effect by itself.
  unsigned workers = 1;              ///< Threads that draw.
  unsigned queue = 512;              ///< Admitted requests that may wait for one.
  std::chrono::seconds timeout{30};  ///< To receive a request, and to send a response.
};

/// Serves until SIGINT or SIGTERM, and then finishes the requests that it has begun. Fails if it
/// cannot start.
absl::Status run_server(const Settings& settings, const Map& map);

}  // namespace tile_server
