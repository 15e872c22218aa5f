#include <fmt/format.h>

#include <chrono>
#include <exception>
#include <optional>
#include <stdexcept>
#include <utility>

#include "forward_auth.hpp"
#include "host/beast_server.hpp"
#include "listeners.hpp"
#include "tilegate/beast.hpp"

namespace tilegate::rls {
namespace {

// Traefik gives up on a call after 30 seconds, and has no setting for that.
constexpr Micros kLongestForwardedWait = 25 * kSecond;
// Longer than the gateways keep an idle connection, so that none is closed under a call.
constexpr std::chrono::minutes kIdleTimeout{5};
constexpr std::chrono::seconds kWriteTimeout{5};
constexpr std::size_t kMaxConnections = 65'536;
constexpr std::uint32_t kMaxHeaderSize = 63 * 1024;  // Beast throws at a field of 64 KiB.

class GatewayConnection final : public host::BeastConnection {
 public:
  GatewayConnection(Socket socket, const boost::asio::ip::address& gateway,
                    const http::Filter& filter)
      : BeastConnection(std::move(socket), {kMaxHeaderSize, http::FilterOptions().max_body_size,
                                            kIdleTimeout, kWriteTimeout}),
        gateway_(gateway.is_v4() ? Address::v4(gateway.to_v4().to_uint())
                                 : Address::v6(gateway.to_v6().to_bytes())),
        filter_(filter) {}

 private:
  void on_request() override {
    forwarded_.emplace(received(), gateway_, filter_.gate().policy()->definition());
    if (const auto& rejection = forwarded_->rejection()) return send(*rejection);
    WaitOptions options;
    options.max_wait = kLongestForwardedWait;
    options.defer_slot = true;  // For good, since nothing would free it.
    WaitHandle wait;
    beast::async_admit_or_wait(
        filter_, forwarded_->request(), options, wait, socket().get_executor(),
        [this, self = shared_from_this()](http::Admission admission) { on_decided(admission); });
    beast::cancel_on_disconnect(socket(), weak_from_this(), std::move(wait));
  }

  void on_bad_request(int status, Error /*cause*/) override {
    if (status == 431) return send(text_reply(431, "The URL and headers are too long."));
    if (status == 413) return send(text_reply(413, "The body is too long."));
    send(text_reply(400, "The gateway's call to tilegate is not HTTP/1.1."));
  }

  void on_decided(http::Admission& admission) {
    // A gateway that has stopped waiting serves nothing.
    if (detail::has_hung_up(socket().native_handle())) {
      Result unserved;
      unserved.failed = true;
      unserved.work_began = false;
      return admission.settle(unserved);
    }
    admission.finish();
    send(forwarded_->reply(admission));
  }

  void send(GatewayReply reply) {
    if (reply.result() != boost::beast::http::status::no_content) reply.prepare_payload();
    write(std::move(reply));
  }

  const Address gateway_;
  const http::Filter& filter_;
  std::optional<ForwardedRequest> forwarded_;
};

class ForwardAuthListener final : public host::Listener {
 public:
  ForwardAuthListener(const http::Filter& filter, const host::Endpoint& wanted)
      : Listener(wanted),
        queue_(*filter.queue()),
        acceptor_(io_, wanted, kMaxConnections, [&filter](auto socket, const auto& gateway) {
          return std::make_shared<GatewayConnection>(std::move(socket), gateway, filter);
        }) {
    endpoint_.port = acceptor_.local_endpoint().port();
    running_ = std::async(std::launch::async, [this] { run(); });
  }

  ~ForwardAuthListener() override { stop(); }

 private:
  /// An exception ends the process, which is better than one that listens and never answers.
  void run() try { io_.run(); } catch (...) {
    std::terminate();
  }

  void stop() {
    boost::asio::post(io_, [this] { acceptor_.stop(); });
    finish_calls(running_, queue_);
  }

  Queue& queue_;
  boost::asio::io_context io_{1};
  host::BeastAcceptor acceptor_;
  std::future<void> running_;
};

}  // namespace

Listening listen_for_forward_auth(const http::Filter& filter, const host::Endpoint& endpoint) try {
  return std::make_unique<ForwardAuthListener>(filter, endpoint);
} catch (const boost::system::system_error& error) {
  throw std::runtime_error(fmt::format("cannot listen on {} for forward auth: {}",
                                       endpoint.to_string(), error.code().message()));
}

}  // namespace tilegate::rls
