#include "server/store_log.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace tile_server {

void log_line(std::string_view line) {
  std::fprintf(stderr, "%.*s\n", static_cast<int>(line.size()), line.data());
}

void report_store(const tilegate::http::Filter& filter, const std::string& url) {
  const std::string kind = url.empty() ? "memory" : url.substr(0, url.find(':'));
  const absl::StatusOr<tilegate::StoreHealth> health = filter.gate().store().admin()->health();
  if (!health.ok()) {
    return log_line(fmt::format(
        "Store: {}, which cannot be used: {}\nUntil it can, requests follow `on_store_failure`",
        kind, std::string(health.status().message())));
  }
  log_line(fmt::format("Store: {}, which {}", kind,
                       health->shared ? "answers" : "counts for this server alone until it ends"));
  for (const tilegate::HealthFinding& found : health->findings) {
    if (found.health == tilegate::Health::ok) continue;
    log_line(fmt::format("Store {}: {}; {}",
                         found.health == tilegate::Health::warning ? "warning" : "failure",
                         found.detail, found.remedy));
  }
}

}  // namespace tile_server
