#pragma once

// An HTTP/1.1 server on Boost.Beast, for the one thread that runs an `io_context`.

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "host/endpoint.hpp"

namespace tilegate::host {

/// Reads requests from one client, one at a time. It lives while an operation or a handler holds
/// it.
class BeastConnection : public std::enable_shared_from_this<BeastConnection> {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using Error = boost::system::error_code;
  using Body = boost::beast::http::string_body;

  struct Limits {
    std::uint32_t header_size;
    std::uint64_t body_size;
    std::chrono::seconds read_time;  ///< It includes the pause before a request.
    std::chrono::seconds write_time;
  };

  BeastConnection(Socket socket, Limits limits) : stream_(std::move(socket)), limits_(limits) {}
  virtual ~BeastConnection() = default;

  void read() {
    parser_.emplace();
    parser_->header_limit(limits_.header_size);
    parser_->body_limit(limits_.body_size);
    stream_.expires_after(limits_.read_time);
    boost::beast::http::async_read(stream_, buffer_, *parser_,
                                   resume_at(&BeastConnection::on_read));
  }

  /// Closes now, or after the response that is due.
  void stop() {
    is_last_ = true;
    if (!response_due_) stream_.close();
  }

 protected:
  /// Either is answered by one `write`, now or later. The status is 431 for a long header, 413 for
  /// a long body, and otherwise 400.
  virtual void on_request() = 0;
  virtual void on_bad_request(int status, Error cause) = 0;

  Socket& socket() { return stream_.socket(); }
  const boost::beast::http::request<Body>& received() const { return parser_->get(); }

  /// The response must state its length.
  void write(boost::beast::http::response<Body> response) {
    response_ = std::move(response);
    response_.keep_alive(received().keep_alive() && !is_last_);
    if (received().method() == boost::beast::http::verb::head) response_.body().clear();
    stream_.expires_after(limits_.write_time);
    boost::beast::http::async_write(stream_, response_, resume_at(&BeastConnection::on_written));
  }

 private:
  std::function<void(Error, std::size_t)> resume_at(void (BeastConnection::*step)(Error)) {
    return [self = shared_from_this(), step](Error error, std::size_t) { (*self.*step)(error); };
  }

  void on_read(Error error) {
    using HttpError = boost::beast::http::error;
    if (is_last_) return;
    response_due_ = true;
    if (!error) return on_request();
    const Error end = HttpError::end_of_stream;
    if (error == end || error.category() != end.category()) return;
    is_last_ = has_unread_input_ = true;
    if (error == HttpError::header_limit) return on_bad_request(431, error);
    on_bad_request(error == HttpError::body_limit ? 413 : 400, error);
  }

  void on_written(Error error) {
    response_due_ = false;
    if (error) return;
    is_last_ = is_last_ || response_.need_eof();
    response_ = {};
    if (!is_last_) return read();
    error = socket().shutdown(Socket::shutdown_send, error);
    if (has_unread_input_) discard_input(error);
  }

  /// Closing with input unread would reset the connection, and the client would lose the response.
  void discard_input(Error error) {
    if (error) return;
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(limits_.header_size),
                            resume_at(&BeastConnection::discard_input));
  }

  boost::beast::tcp_stream stream_;
  const Limits limits_;
  boost::beast::flat_buffer buffer_;
  std::optional<boost::beast::http::request_parser<Body>> parser_;
  boost::beast::http::response<Body> response_;
  bool response_due_ = false;
  bool is_last_ = false;
  bool has_unread_input_ = false;
};

class BeastAcceptor {
 public:
  using Tcp = boost::asio::ip::tcp;
  using Connect =
      std::function<std::shared_ptr<BeastConnection>(Tcp::socket, const boost::asio::ip::address&)>;

  /// Throws `boost::system::system_error` if it cannot listen.
  BeastAcceptor(boost::asio::io_context& io, const Endpoint& wanted, std::size_t max_connections,
                Connect connect)
      : acceptor_(io, *Tcp::resolver(io)
                           .resolve(wanted.host, std::to_string(wanted.port),
                                    Tcp::resolver::numeric_service)
                           .begin()),
        pause_(io),
        max_connections_(max_connections),
        connect_(std::move(connect)) {
    accept();
  }

  Tcp::endpoint local_endpoint() const { return acceptor_.local_endpoint(); }

  /// Takes no more connections, and stops those that it has.
  void stop() {
    acceptor_.close();
    for (const std::weak_ptr<BeastConnection>& known : connections_) {
      if (const auto connection = known.lock()) connection->stop();
    }
  }

 private:
  void accept() {
    if (!acceptor_.is_open()) return;
    // Not at each connection, since that would take quadratic time.
    if (connections_.size() >= sweep_at_) {
      connections_.remove_if([](const auto& connection) { return connection.expired(); });
      sweep_at_ = std::min(2 * connections_.size(), max_connections_);
    }
    if (connections_.size() >= max_connections_) return accept_later();
    acceptor_.async_accept(peer_, [this](BeastConnection::Error error, Tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      // Most likely out of file descriptors, until some connection ends.
      if (error) return accept_later();
      error = socket.set_option(Tcp::no_delay(true), error);
      const std::shared_ptr<BeastConnection> connection =
          connect_(std::move(socket), peer_.address());
      connections_.push_back(connection);
      connection->read();
      accept();
    });
  }

  void accept_later() {
    pause_.expires_after(std::chrono::milliseconds(100));
    pause_.async_wait([this](BeastConnection::Error) { accept(); });
  }

  Tcp::acceptor acceptor_;
  Tcp::endpoint peer_;
  boost::asio::steady_timer pause_;
  const std::size_t max_connections_;
  const Connect connect_;
  std::list<std::weak_ptr<BeastConnection>> connections_;
  std::size_t sweep_at_ = 0;
};

}  // namespace tilegate::host
