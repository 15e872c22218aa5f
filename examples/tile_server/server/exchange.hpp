#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <utility>

#include "service/reply.hpp"

namespace tile_server {

namespace asio = boost::asio;
namespace http = boost::beast::http;

using Request = http::request<http::string_body>;
using Response = http::response<http::string_body>;

inline std::string_view view_of(boost::beast::string_view text) {
  return {text.data(), text.size()};
}

/// A request that awaits its response. Use it on its socket's executor.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;
  virtual asio::ip::address peer() const = 0;

  /// The client's, which the exchange keeps alive. It shows if the client leaves before it has its
  /// response.
  virtual asio::ip::tcp::socket& socket() = 0;

  /// Call it once. `request` is gone afterwards.
  virtual void send(Response response) = 0;
};

inline Response to_response(Reply reply) {
  Response response;
  response.result(static_cast<unsigned>(reply.status));
  response.set(http::field::content_type, std::string(reply.content_type));
  response.set("X-Content-Type-Options", "nosniff");
  response.body() = std::move(reply.body);
  response.prepare_payload();
  return response;
}

}  // namespace tile_server
