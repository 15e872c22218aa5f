#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

#include "host/beast_server.hpp"
#include "server/exchange.hpp"

namespace tile_server {

/// Hands each request of one client to a handler, as an exchange.
class Connection final : public Exchange, public tilegate::host::BeastConnection {
 public:
  using Handler = std::function<void(const std::shared_ptr<Exchange>&)>;

  Connection(Socket socket, asio::ip::address peer, std::chrono::seconds timeout, Handler handler)
      : BeastConnection(std::move(socket), {kMaxHeaderSize, kMaxBodySize, timeout, timeout}),
        peer_(std::move(peer)),
        handler_(std::move(handler)) {}

  const Request& request() const override { return received(); }
  asio::ip::address peer() const override { return peer_; }
  Socket& socket() override { return BeastConnection::socket(); }

  void send(Response response) override {
    response.version(request().version());
    write(std::move(response));
  }

 private:
  static constexpr std::uint32_t kMaxHeaderSize = 32 * 1024;
  static constexpr std::uint64_t kMaxBodySize = 8 * 1024;

  void on_request() override { handler_(std::static_pointer_cast<Connection>(shared_from_this())); }

  void on_bad_request(int status, Error cause) override {
    std::string why = "This is not HTTP/1.1: " + cause.message() + ".";
    if (status == 431) why = "The header is over 32 KiB.";
    if (status == 413) why = "The body is over 8 KiB.";
    send(to_response(Reply::text(status, std::move(why))));
  }

  asio::ip::address peer_;
  Handler handler_;
};

}  // namespace tile_server
