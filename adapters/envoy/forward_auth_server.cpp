#include "forward_auth_server.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <utility>

#include "forward_auth.hpp"
#include "shutdown.hpp"
#include "tilegate/beast.hpp"

namespace tilegate::rls {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;

// Traefik gives up on a call after 30 seconds, and has no setting for that.
constexpr Micros kLongestForwardedWait = 25 * kSecond;
// Longer than the gateways keep an idle connection, so that none is closed under a call.
constexpr std::chrono::minutes kIdleTimeout{5};
constexpr std::chrono::seconds kWriteTimeout{5};
constexpr std::chrono::milliseconds kAcceptPause{100};
constexpr std::size_t kMaxConnections = 65'536;
constexpr std::uint32_t kMaxHeaderSize = 63 * 1024;  // Beast throws at a field of 64 KiB.

/// Reads a gateway's calls, one at a time. It lives while an operation holds it.
class GatewayConnection : public std::enable_shared_from_this<GatewayConnection> {
 public:
  using Set = absl::flat_hash_set<GatewayConnection*>;

  /// It is in `open` for as long as it lives.
  GatewayConnection(tcp::socket socket, const boost::asio::ip::address& gateway,
                    const http::Filter& filter, Set& open)
      : stream_(std::move(socket)),
        gateway_(gateway.is_v4() ? Address::v4(gateway.to_v4().to_uint())
                                 : Address::v6(gateway.to_v6().to_bytes())),
        filter_(filter),
        open_(open) {
    open_.insert(this);
  }
  GatewayConnection(const GatewayConnection&) = delete;
  GatewayConnection& operator=(const GatewayConnection&) = delete;
  ~GatewayConnection() { open_.erase(this); }

  void read() {
    forwarded_.reset();
    parser_.emplace();
    parser_->header_limit(kMaxHeaderSize);
    parser_->body_limit(http::FilterOptions().max_body_size);
    stream_.expires_after(kIdleTimeout);
    boost::beast::http::async_read(stream_, buffer_, *parser_,
                                   resume_at(&GatewayConnection::on_read));
  }

  /// Closes now, or after the reply that is due.
  void stop() {
    is_last_call_ = true;
    if (!reply_due_) stream_.close();
  }

 private:
  std::function<void(error_code, std::size_t)> resume_at(
      void (GatewayConnection::*step)(error_code)) {
    return
        [self = shared_from_this(), step](error_code error, std::size_t) { (*self.*step)(error); };
  }

  void on_read(error_code error) {
    using HttpError = boost::beast::http::error;
    if (is_last_call_) return;
    reply_due_ = true;
    if (!error) return decide();
    if (error == HttpError::header_limit) return reject(431, "The URL and headers are too long.");
    if (error == HttpError::body_limit) return reject(413, "The body is too long.");
    if (error != HttpError::end_of_stream &&
        error.category() == make_error_code(HttpError::end_of_stream).category()) {
      reject(400, "The gateway's call to tilegate is not HTTP/1.1.");
    }
  }

  void decide() {
    forwarded_.emplace(parser_->get(), gateway_, filter_.gate().policy()->definition());
    if (const auto& rejection = forwarded_->rejection()) return send(*rejection);
    WaitOptions options;
    options.max_wait = kLongestForwardedWait;
    options.defer_slot = true;  // For good, since nothing would free it.
    WaitHandle wait;
    beast::async_admit_or_wait(
        filter_, forwarded_->request(), options, wait, stream_.get_executor(),
        [self = shared_from_this()](http::Admission admission) { self->on_decided(admission); });
    beast::cancel_on_disconnect(stream_.socket(), weak_from_this(), std::move(wait));
  }

  void on_decided(http::Admission& admission) {
    // A gateway that has stopped waiting serves nothing.
    if (detail::has_hung_up(stream_.socket().native_handle())) {
      Result unserved;
      unserved.failed = true;
      unserved.work_began = false;
      return admission.settle(unserved);
    }
    admission.finish();
    send(forwarded_->reply(admission));
  }

  void reject(unsigned status, const std::string& reason) {
    is_last_call_ = true;
    has_unread_input_ = true;
    send(text_reply(status, reason));
  }

  void send(GatewayReply reply) {
    const GatewayCall& call = parser_->get();
    reply_ = std::move(reply);
    reply_.keep_alive(call.keep_alive() && !is_last_call_);
    if (reply_.result() != boost::beast::http::status::no_content) reply_.prepare_payload();
    if (call.method() == boost::beast::http::verb::head) reply_.body().clear();
    stream_.expires_after(kWriteTimeout);
    boost::beast::http::async_write(stream_, reply_, resume_at(&GatewayConnection::on_written));
  }

  void on_written(error_code error) {
    reply_due_ = false;
    if (error) return;
    if (reply_.keep_alive() && !is_last_call_) return read();
    error = stream_.socket().shutdown(tcp::socket::shutdown_send, error);
    if (has_unread_input_) discard_input(error);
  }

  /// Closing with input unread would reset the connection, and lose the reply.
  void discard_input(error_code error) {
    if (error) return;
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(kMaxHeaderSize),
                            resume_at(&GatewayConnection::discard_input));
  }

  boost::beast::tcp_stream stream_;
  const Address gateway_;
  const http::Filter& filter_;
  Set& open_;
  boost::beast::flat_buffer buffer_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  std::optional<ForwardedRequest> forwarded_;
  GatewayReply reply_;
  bool reply_due_ = false;
  bool is_last_call_ = false;
  bool has_unread_input_ = false;
};

}  // namespace

class ForwardAuthServer::State {
 public:
  /// Throws if it cannot listen.
  State(const http::Filter& filter, host::Endpoint wanted)
      : filter_(filter), endpoint_(std::move(wanted)), acceptor_(io_, resolve()), pause_(io_) {
    endpoint_.port = acceptor_.local_endpoint().port();
    accept();
    running_ = std::async(std::launch::async, [this] { run(); });
  }

  void stop() {
    boost::asio::post(io_, [this] {
      acceptor_.close();
      for (GatewayConnection* connection : connections_) connection->stop();
    });
    finish_calls(running_, *filter_.queue());
  }

  const host::Endpoint& endpoint() const { return endpoint_; }

 private:
  tcp::endpoint resolve() {
    return *tcp::resolver(io_)
                .resolve(endpoint_.host, std::to_string(endpoint_.port),
                         tcp::resolver::numeric_service)
                .begin();
  }

  /// An exception ends the process, which is better than one that listens and never answers.
  void run() try { io_.run(); } catch (...) {
    std::terminate();
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    if (connections_.size() >= kMaxConnections) return accept_later();
    acceptor_.async_accept(peer_, [this](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      // Most likely out of file descriptors, until some connection ends.
      if (error) return accept_later();
      error = socket.set_option(tcp::no_delay(true), error);
      std::make_shared<GatewayConnection>(std::move(socket), peer_.address(), filter_, connections_)
          ->read();
      accept();
    });
  }

  void accept_later() {
    pause_.expires_after(kAcceptPause);
    pause_.async_wait([this](error_code) { accept(); });
  }

  const http::Filter& filter_;
  host::Endpoint endpoint_;
  GatewayConnection::Set connections_;
  boost::asio::io_context io_{1};
  tcp::acceptor acceptor_;
  tcp::endpoint peer_;
  boost::asio::steady_timer pause_;
  std::future<void> running_;
};

absl::StatusOr<std::unique_ptr<ForwardAuthServer>> ForwardAuthServer::start(
    const http::Filter& filter, const host::Endpoint& endpoint) try {
  return std::unique_ptr<ForwardAuthServer>(
      new ForwardAuthServer(std::make_unique<State>(filter, endpoint)));
} catch (const boost::system::system_error& error) {
  return absl::UnavailableError(fmt::format("cannot listen on {} for forward auth: {}",
                                            endpoint.to_string(), error.code().message()));
}

ForwardAuthServer::ForwardAuthServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

ForwardAuthServer::~ForwardAuthServer() { state_->stop(); }

const host::Endpoint& ForwardAuthServer::endpoint() const { return state_->endpoint(); }

}  // namespace tilegate::rls
