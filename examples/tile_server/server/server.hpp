#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <string>

#include "drawing/map.hpp"
#include "host/settings.hpp"

namespace tile_server {

struct Settings {
  tilegate::host::Settings filter;
  std::string dataset;  ///< Empty for the sample map.
  std::string listen = "127.0.0.1:8080";
  unsigned workers = 1;              ///< Threads that draw.
  unsigned queue = 512;              ///< Admitted requests that may wait for one.
  std::chrono::seconds timeout{30};  ///< To receive a request, and to send a response.
};

/// Serves until SIGINT or SIGTERM, and then finishes the requests that it has begun. Fails if it
/// cannot open its filter, and throws `std::runtime_error` if it cannot listen.
absl::Status run_server(const Settings& settings, const Map& map);

}  // namespace tile_server
