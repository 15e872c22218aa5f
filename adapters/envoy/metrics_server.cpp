#include <stdexcept>
#include <string>

#include "host/httplib_listener.hpp"
#include "listeners.hpp"

namespace tilegate::rls {

Listening listen_for_scrapes(const http::Filter& filter, const host::Endpoint& endpoint) {
  auto listener = std::make_unique<host::HttplibListener>(endpoint);
  httplib::Server& server = listener->server();
  server.set_payload_max_length(0);
  server.Get("/metrics", [&filter](const httplib::Request&, httplib::Response& response) {
    const absl::StatusOr<std::string> text = filter.metrics();
    if (text.ok()) return response.set_content(*text, std::string(kMetricsContentType));
    response.status = 501;
    response.set_content(std::string(text.status().message()), "text/plain");
  });
  if (listener->start(/*threads=*/2)) return listener;
  throw std::runtime_error("cannot listen on " + endpoint.to_string() + " for metrics");
}

}  // namespace tilegate::rls
