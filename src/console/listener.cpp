#include "console/listener.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <httplib.h>

#include "admin/error.hpp"
#include "admin/text.hpp"
#include "host/httplib_listener.hpp"
#include "tilegate/detail/percent_decoding.hpp"

namespace tilegate::console {
namespace {

using Handled = httplib::Server::HandlerResponse;

constexpr std::size_t kThreads = 16;

std::string decoded_segment(std::string_view segment) {
  std::string room(segment.size(), '\0');
  const detail::Decoded decoded =
      detail::percent_decode(segment, detail::Plus::literal, room.data());
  if (decoded.broken) throw Problem(400, "the path has a broken percent escape");
  return std::string(decoded.text);
}

Request translate(const httplib::Request& received) {
  Request request;
  request.method = received.method == "HEAD" ? "GET" : received.method;
  // The library's own path is decoded as a whole, where `%2F` cannot be told from `/`.
  const std::string path = received.target.substr(0, received.target.find('?'));
  for (const auto segment : absl::StrSplit(path, '/')) {
    request.path.push_back(decoded_segment({segment.data(), segment.size()}));
  }
  request.path.erase(request.path.begin());
  request.query.insert(received.params.begin(), received.params.end());
  for (const auto& [name, value] : received.headers) {
    request.headers.emplace(absl::AsciiStrToLower(name), value);
  }
  request.body = received.body;
  request.peer = Address::parse(received.remote_addr);
  return request;
}

void send(const Reply& reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(reply.body, reply.content_type);
}

/// The library bounds only a body that states its length and is not compressed.
void require_bounded_body(const httplib::Request& request) {
  if (request.has_header("Transfer-Encoding")) throw Problem(411, "send a `Content-Length`");
  if (request.has_header("Content-Encoding")) throw Problem(415, "do not compress the body");
}

void route_requests(httplib::Server& server, const Router& router) {
  const auto answer = [&router](const httplib::Request& request, httplib::Response& response) {
    try {
      require_bounded_body(request);
      send(router.answer(translate(request)), response);
    } catch (const Problem& problem) {
      send(problem.reply(), response);
    }
  };
  server.set_pre_routing_handler([answer](const httplib::Request& request, auto& response) {
    // The library would otherwise cut replies into ranges, take seconds to compress the page with
    // Brotli, and read a body as a form, which may have only 8 KiB.
    auto& changed = const_cast<httplib::Request&>(request);
    changed.ranges.clear();
    changed.headers.erase("Accept-Encoding");
    changed.headers.erase("Content-Type");
    const bool has_body = (request.method == "PUT" || request.method == "POST") &&
                          request.has_header("Content-Length") &&
                          !request.has_header("Transfer-Encoding") &&
                          !request.has_header("Content-Encoding");
    if (has_body) return Handled::Unhandled;
    answer(request, response);
    return Handled::Handled;
  });
  const std::string any_path = R"([\s\S]*)";
  server.Put(any_path, answer).Post(any_path, answer);
  server.set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
    if (!response.body.empty()) return;
    const std::string detail = response.status == 413
                                   ? fmt::format("a body may have {} MiB", kMaxBodyBytes >> 20)
                                   : "the request cannot be read";
    send(Problem(response.status, detail).reply(), response);
  });
}

}  // namespace

std::unique_ptr<host::Listener> listen_on(const host::Endpoint& endpoint, const Router& router) {
  auto listener = std::make_unique<host::HttplibListener>(endpoint);
  httplib::Server& server = listener->server();
  route_requests(server, router);
  server.set_payload_max_length(kMaxBodyBytes);
  server.set_tcp_nodelay(true);
  server.set_default_headers(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});

  if (listener->start(kThreads)) return listener;
  const std::string cause = admin::last_error();
  throw admin::Error(fmt::format("cannot listen on {}: {}", endpoint.to_string(), cause));
}

}  // namespace tilegate::console
