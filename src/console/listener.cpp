#include "console/listener.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <httplib.h>

#include <chrono>
#include <utility>

#include "admin/error.hpp"
#include "admin/text.hpp"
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

Listener::Listener(host::Endpoint endpoint, Site& site, Users* users)
    : endpoint_(std::move(endpoint)),
      router_(site, users),
      server_(std::make_unique<httplib::Server>()) {
  route_requests(*server_, router_);
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // An idle connection would hold a thread, and a body that was not read would pass for a request.
  server_->set_keep_alive_max_count(1);
  server_->set_payload_max_length(kMaxBodyBytes);
  server_->set_tcp_nodelay(true);
  // The library's default is SO_REUSEPORT, with which a second console would share the port.
  server_->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server_->set_default_headers(
      {{"Cache-Control", "no-store"},
       {"Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"Referrer-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"}});

  const std::string wanted = endpoint_.to_string();
  if (endpoint_.port == 0) {
    endpoint_.port = server_->bind_to_any_port(endpoint_.host);
  } else if (!server_->bind_to_port(endpoint_.host, endpoint_.port)) {
    endpoint_.port = -1;
  }
  if (endpoint_.port < 0) {
    throw admin::Error(fmt::format("cannot listen on {}: {}", wanted, admin::last_error()));
  }
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  // `stop` has no effect before this.
  while (!server_->is_running()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Listener::~Listener() {
  server_->stop();
  thread_.join();
}

}  // namespace tilegate::console
