#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "server/exchange.hpp"
#include "tilegate/beast.hpp"

namespace tile_server {

/// Reads requests from one client, one at a time. It lives while an operation or a handler holds
/// it.
class Connection final : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  using Handler = std::function<void(const std::shared_ptr<Exchange>&)>;

  Connection(asio::ip::tcp::socket socket, asio::ip::address peer, std::chrono::seconds timeout,
             Handler handler)
      : stream_(std::move(socket)),
        peer_(std::move(peer)),
        timeout_(timeout),
        handler_(std::move(handler)) {}

  void start() { read(); }

  /// Closes now, or after the response that is due.
  void stop() {
    stopping_ = true;
    if (!response_due_) stream_.close();
  }

  const Request& request() const override { return parser_->get(); }
  asio::ip::address peer() const override { return peer_; }
  asio::any_io_executor executor() override { return stream_.get_executor(); }

  void cancel_on_disconnect(tilegate::WaitHandle wait) override {
    tilegate::beast::cancel_on_disconnect(stream_.socket(), weak_from_this(), std::move(wait));
  }

  void send(Response response) override {
    response_ = std::move(response);
    response_.version(request().version());
    response_.keep_alive(request().keep_alive() && !stopping_);
    if (request().method() == http::verb::head) response_.body().clear();
    stream_.expires_after(timeout_);
    http::async_write(stream_, response_, resume_at(&Connection::on_written));
  }

 private:
  using Error = boost::system::error_code;
  using Step = std::function<void(Error, std::size_t)>;

  static constexpr std::uint32_t kMaxHeaderSize = 32 * 1024;
  static constexpr std::uint64_t kMaxBodySize = 8 * 1024;

  Step resume_at(void (Connection::*step)(Error)) {
    return [self = shared_from_this(), step](Error error, std::size_t) { (*self.*step)(error); };
  }

  void read() {
    parser_.emplace();
    parser_->header_limit(kMaxHeaderSize);
    parser_->body_limit(kMaxBodySize);
    stream_.expires_after(timeout_);
    http::async_read(stream_, buffer_, *parser_, resume_at(&Connection::on_read));
  }

  void on_read(Error error) {
    if (stopping_) return;
    response_due_ = true;
    if (!error) return handler_(shared_from_this());
    if (error == http::error::header_limit) return reject(431, "The header is over 32 KiB.");
    if (error == http::error::body_limit) return reject(413, "The body is over 8 KiB.");
    const bool malformed =
        error.category() == make_error_code(http::error::bad_method).category() &&
        error != http::error::end_of_stream;
    if (malformed) reject(400, "This is not HTTP/1.1: " + error.message() + ".");
  }

  void reject(int status, std::string why) {
    stopping_ = true;
    unread_input_ = true;
    send(to_response(Reply::text(status, std::move(why))));
  }

  void on_written(Error error) {
    response_due_ = false;
    if (error) return;
    const bool last = response_.need_eof() || stopping_;
    response_ = {};
    if (!last) return read();
    error = stream_.socket().shutdown(asio::socket_base::shutdown_send, error);
    if (unread_input_) discard_input(error);
  }

  /// Closing with input unread resets the connection, and the client loses the response.
  void discard_input(Error error) {
    if (error) return;
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(kMaxHeaderSize), resume_at(&Connection::discard_input));
  }

  boost::beast::tcp_stream stream_;
  asio::ip::address peer_;
  std::chrono::seconds timeout_;
  Handler handler_;
  boost::beast::flat_buffer buffer_;
  std::optional<http::request_parser<http::string_body>> parser_;
  Response response_;
  bool response_due_ = false;
  bool stopping_ = false;
  bool unread_input_ = false;
};

}  // namespace tile_server
