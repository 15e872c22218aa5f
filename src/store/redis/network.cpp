#include "store/redis/network.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/ssl/context.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/steady_timer.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "store/process.hpp"
#include "store/redis/private_sockets.hpp"

namespace tilegate::redis {

struct TlsContext {
  asio::ssl::context context{asio::ssl::context::tls_client};
  std::string server_name;
};

absl::StatusOr<std::shared_ptr<TlsContext>> load_tls_context(const TlsSettings& settings) {
  std::string_view loading = "tls_ca_file";
  try {
    auto tls = std::make_shared<TlsContext>();
    tls->server_name = settings.server_name;
    asio::ssl::context& context = tls->context;
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_verify_mode(asio::ssl::verify_peer);
    // Without this, OpenSSL would ask the host's terminal for an encrypted key's passphrase.
    context.set_password_callback([](std::size_t, auto) { return std::string(); });
    if (settings.ca_file.empty()) {
      context.set_default_verify_paths();
    } else {
      context.load_verify_file(settings.ca_file);
    }
    if (!settings.cert_file.empty()) {
      loading = "tls_cert_file";
      context.use_certificate_chain_file(settings.cert_file);
      loading = "tls_key_file";
      context.use_private_key_file(settings.key_file, asio::ssl::context::pem);
    }
    return tls;
  } catch (const std::system_error& error) {
    ERR_clear_error();
    const auto code = static_cast<unsigned>(error.code().value());
    return absl::InvalidArgumentError(fmt::format(
        "store URL: cannot load the {} as PEM: {}", loading,
        ERR_GET_LIB(code) == ERR_LIB_SYS ? std::generic_category().message(ERR_GET_REASON(code))
                                         : error.code().message()));
  }
}

struct EventLoop::State {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};
};

EventLoop::EventLoop() : state_(std::make_shared<State>()) {}
void EventLoop::run_one() { state_->io.run_one(); }
void EventLoop::poll() { state_->io.poll(); }
void EventLoop::wake() {
  asio::post(state_->io, [] {});
}

class Timer::State : public std::enable_shared_from_this<State> {
 public:
  State(asio::io_context& io, std::function<void()> on_due)
      : timer_(io), on_due_(std::move(on_due)) {}

  void set(TimePoint time) {
    due = time;
    if (waiting_ && timer_.expiry() <= time) return;
    waiting_ = true;
    timer_.expires_at(time);
    timer_.async_wait([weak = weak_from_this()](std::error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->ring();
    });
  }

  std::optional<TimePoint> due;

 private:
  void ring() {
    waiting_ = false;
    if (!due) return;
    if (steady_now() < *due) return set(*due);
    due.reset();
    on_due_();
  }

  asio::steady_timer timer_;
  std::function<void()> on_due_;
  bool waiting_ = false;
};

Timer::Timer(EventLoop& loop, std::function<void()> on_due)
    : state_(std::make_shared<State>(loop.state_->io, std::move(on_due))) {}
Timer::~Timer() = default;
void Timer::set(TimePoint due) { state_->set(due); }
void Timer::cancel() { state_->due.reset(); }
bool Timer::is_set() const { return state_->due.has_value(); }

class Stream::State : public std::enable_shared_from_this<State> {
 public:
  State(asio::io_context& io, Address address, TlsContext* tls, Listener& listener)
      : address_(std::move(address)), tls_context_(tls), listener_(&listener), socket_(io) {}

  void start(const std::shared_ptr<EventLoop::State>& loop, std::size_t attempt) {
    std::error_code not_numeric;
    const asio::ip::address ip = asio::ip::make_address(address_.host, not_numeric);
    if (address_.port == 0) {
      endpoints_.emplace_back(asio::local::stream_protocol::endpoint(address_.host));
    } else if (!not_numeric) {
      endpoints_.emplace_back(asio::ip::tcp::endpoint(ip, address_.port));
    } else {
      return look_up(loop, attempt);
    }
    asio::post(loop->io, [self = shared_from_this()] { self->connect({}); });
  }

  void write(std::string_view bytes) {
    unsent_ += bytes;
    if (sending_.empty()) send();
  }

  void close() {
    listener_ = nullptr;
    close_socket();
  }

 private:
  using Socket = asio::generic::stream_protocol::socket;
  using Endpoint = asio::generic::stream_protocol::endpoint;

  // `getaddrinfo` cannot be interrupted, so it gets a thread that nobody ever waits for.
  void look_up(const std::shared_ptr<EventLoop::State>& loop, std::size_t attempt) {
    detail::start_quiet_thread([loop, attempt, address = address_, weak = weak_from_this()] {
      std::error_code error;
      const auto found = asio::ip::tcp::resolver(loop->io).resolve(
          address.host, std::to_string(address.port), asio::ip::tcp::resolver::numeric_service,
          error);
      asio::post(loop->io, [weak, attempt, found, error] {
        const auto self = weak.lock();
        if (!self) return;
        std::vector<Endpoint>& endpoints = self->endpoints_;
        for (const auto& entry : found) endpoints.emplace_back(entry.endpoint());
        const std::size_t first = endpoints.empty() ? 0 : attempt % endpoints.size();
        std::rotate(endpoints.begin(), endpoints.begin() + static_cast<std::ptrdiff_t>(first),
                    endpoints.end());
        self->connect(error);
      });
    }).detach();
  }

  /// Tries the next endpoint. `error` is why the one before it failed.
  void connect(std::error_code error) {
    while (listener_ != nullptr && !endpoints_.empty()) {
      const Endpoint endpoint = endpoints_.front();
      endpoints_.erase(endpoints_.begin());
      error = open_socket(endpoint);
      if (error) continue;
      return socket_.async_connect(endpoint, [self = shared_from_this()](std::error_code failure) {
        if (failure || self->listener_ == nullptr) return self->connect(failure);
        self->tls_context_ == nullptr ? self->begin() : self->shake_hands();
      });
    }
    fail(error);
  }

  std::error_code open_socket(const Endpoint& endpoint) {
    close_socket();
    const int socket = open_private_socket(endpoint.protocol().family());
    if (socket < 0) return {errno, std::generic_category()};
    if (address_.port != 0) {
      // Keep-alives find an idle connection that a firewall has dropped before a charge does.
      const int on = 1;
      const int idle_seconds = 30;
      setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
      setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
    }
    std::error_code error;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it returns `error` again.
    socket_.assign(endpoint.protocol(), socket, error);
    if (error) close_private_socket(socket, [&] { ::close(socket); });
    return error;
  }

  void close_socket() {
    if (!socket_.is_open()) return;
    close_private_socket(socket_.native_handle(), [&] {
      std::error_code ignored;
      socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
    });
  }

  void shake_hands() {
    SSL* ssl = tls_.emplace(socket_, tls_context_->context).native_handle();
    std::string name =
        tls_context_->server_name.empty() ? address_.host : tls_context_->server_name;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) != 1) {
      if (SSL_set1_host(ssl, name.c_str()) != 1) return fail(asio::error::invalid_argument);
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
    }
    tls_->async_handshake(asio::ssl::stream_base::client,
                          [self = shared_from_this()](std::error_code error) {
                            error ? self->fail(error) : self->begin();
                          });
  }

  void begin() {
    if (listener_ != nullptr) listener_->on_connected();
    receive();
  }

  void receive() {
    if (listener_ == nullptr) return;
    auto received = [self = shared_from_this()](std::error_code error, std::size_t size) {
      if (error || self->listener_ == nullptr) return self->fail(error);
      self->listener_->on_received({self->received_.data(), size});
      self->receive();
    };
    tls_ ? tls_->async_read_some(asio::buffer(received_), std::move(received))
         : socket_.async_read_some(asio::buffer(received_), std::move(received));
  }

  void send() {
    if (sending_.empty()) sending_.swap(unsent_);
    if (sending_.empty() || listener_ == nullptr) return;
    auto sent = [self = shared_from_this()](std::error_code error, std::size_t size) {
      if (error) return self->fail(error);
      self->sending_.erase(0, size);
      self->send();
    };
    const asio::const_buffer bytes = asio::buffer(sending_);
    tls_ ? tls_->async_write_some(bytes, std::move(sent))
         : socket_.async_write_some(bytes, std::move(sent));
  }

  void fail(std::error_code error) {
    Listener* listener = std::exchange(listener_, nullptr);
    if (listener == nullptr) return;
    const long verdict = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
    if (verdict != X509_V_OK) {
      return listener->on_broken(
          fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(verdict)));
    }
    listener->on_broken(error == asio::error::eof ? "it closed the connection" : error.message());
  }

  Address address_;
  TlsContext* tls_context_;
  Listener* listener_;               ///< Null once the stream is closed or broken.
  std::vector<Endpoint> endpoints_;  ///< Those not yet tried.
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  std::string sending_;  ///< Asio is reading this; `unsent_` comes next.
  std::string unsent_;
  std::array<char, 16'384> received_;
};

Stream::Stream(EventLoop& loop, const Address& address, TlsContext* tls, std::size_t attempt,
               Listener& listener)
    : state_(std::make_shared<State>(loop.state_->io, address, tls, listener)) {
  state_->start(loop.state_, attempt);
}
Stream::~Stream() { state_->close(); }
void Stream::write(std::string_view bytes) { state_->write(bytes); }

}  // namespace tilegate::redis
