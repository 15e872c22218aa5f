#pragma once

// `http::Filter` for a Boost.Beast server. Needs `tilegate::beast`.
//
//   tilegate::beast::async_admit_or_wait(filter, tilegate::beast::Request(request, peer), {}, wait,
//                                        executor, [&](tilegate::http::Admission admission) {
//     if (admission.answered()) return send(tilegate::beast::make_answer(admission, request));
//     auto response = render(request);
//     tilegate::beast::add_headers(admission, response);
//     send(std::move(response));
//   });
//   tilegate::beast::cancel_on_disconnect(socket, weak_from_this(), wait);

#include <absl/container/inlined_vector.h>

#include <atomic>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/socket_base.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tilegate/detail/hang_up.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::detail {

/// Takes an admission from whichever thread decided it to an Asio handler, on the handler's
/// executor. That and `Executor` count as having work until then.
template <class Handler, class Executor>
class AsioCompletion {
 public:
  /// `start` takes the filter's callback. The handler does not run before it has returned, so it
  /// may write to what the handler owns.
  template <class Start>
  static void run(Handler handler, const Executor& executor, Start start) {
    // Shared, because a `std::function` must be copyable and a handler need not be.
    const auto shared = std::make_shared<AsioCompletion>(std::move(handler), executor);
    start([shared](http::Admission admission) {
      shared->admission_.emplace(std::move(admission));
      shared->count_off();
    });
    shared->count_off();
  }

  AsioCompletion(Handler handler, const Executor& executor)
      : work_(tracked(executor)),
        home_(tracked(boost::asio::get_associated_executor(handler, executor))),
        handler_(std::move(handler)) {}

 private:
  template <class Any>
  using Tracked = std::decay_t<typename boost::asio::prefer_result<
      const Any&, boost::asio::execution::outstanding_work_t::tracked_t>::type>;

  template <class Any>
  static Tracked<Any> tracked(const Any& executor) {
    return boost::asio::prefer(executor, boost::asio::execution::outstanding_work.tracked);
  }

  void count_off() {
    if (--outstanding_ > 0) return;
    boost::asio::post(home_,
                      [resume = std::move(handler_), admission = *std::move(admission_)]() mutable {
                        std::move(resume)(std::move(admission));
                      });
  }

  Tracked<Executor> work_;
  Tracked<boost::asio::associated_executor_t<Handler, Executor>> home_;
  Handler handler_;
  std::optional<http::Admission> admission_;
  std::atomic<int> outstanding_{2};  // The decision, and the return of `start`.
};

/// Makes an Asio operation of `start`, which takes the filter's callback.
template <class Executor, class CompletionToken, class Start>
auto async_admission(const Executor& executor, std::remove_reference_t<CompletionToken>& token,
                     Start start) {
  auto initiate = [executor, start = std::move(start)](auto handler) mutable {
    AsioCompletion<decltype(handler), Executor>::run(std::move(handler), executor,
                                                     std::move(start));
  };
  return boost::asio::async_initiate<CompletionToken, void(http::Admission)>(std::move(initiate),
                                                                             token);
}

}  // namespace tilegate::detail

namespace tilegate::beast {

/// A view of a Beast request, which must outlive it. Set `consumer` and the like on it if the
/// server has resolved them, and `body` if the message keeps its own in anything but a string.
class Request : public http::Request {
 public:
  /// For a connection without an address, such as a Unix socket.
  template <class Body, class Fields>
  explicit Request(const boost::beast::http::request<Body, Fields>& message) {
    for (const auto& field : message) {
      fields_.push_back({view(field.name_string()), view(field.value())});
    }
    method = view(message.method_string());
    target = view(message.target());
    headers = fields_;
    if constexpr (std::is_convertible_v<const typename Body::value_type&, std::string_view>) {
      body = message.body();
    }
  }

  /// `remote` is the address of the socket's `remote_endpoint`.
  template <class Body, class Fields>
  Request(const boost::beast::http::request<Body, Fields>& message,
          const boost::asio::ip::address& remote)
      : Request(message) {
    peer = remote.is_v4() ? Address::v4(remote.to_v4().to_uint())
                          : Address::v6(remote.to_v6().to_bytes());
  }

  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

 private:
  static std::string_view view(boost::beast::string_view text) {
    return {text.data(), text.size()};
  }

  absl::InlinedVector<http::Field, 24> fields_;
};

/// `Filter::admit` as an Asio operation with the signature `void(http::Admission)`. Thread-safe,
/// and never blocks. The handler runs on its associated executor, by default `executor`, and never
/// within this call; until then both count as having work. It never waits for a bucket or takes a
/// slot, whatever the policy says.
///
/// `filter` and `request` need only last until the operation starts: for a callback, this call.
template <class Executor, class CompletionToken>
auto async_admit(const http::Filter& filter, const http::Request& request, const Executor& executor,
                 CompletionToken&& token) {
  return detail::async_admission<Executor, CompletionToken>(
      executor, token, [&filter, request](auto done) { filter.admit(request, std::move(done)); });
}

/// `async_admit`, but the request waits for its buckets and for a slot as the policy says. An
/// admission that the host is to serve holds its slot until it finishes.
///
/// `wait` is set when the operation starts, and need only last until then. Give each operation its
/// own. Cancelling it completes the operation with the outcome `cancelled`, unless the wait has
/// just ended.
template <class Executor, class CompletionToken>
auto async_admit_or_wait(const http::Filter& filter, const http::Request& request,
                         const WaitOptions& options, WaitHandle& wait, const Executor& executor,
                         CompletionToken&& token) {
  return detail::async_admission<Executor, CompletionToken>(
      executor, token, [&filter, request, options, &wait](auto done) {
        wait = filter.admit_or_wait(request, options, std::move(done));
      });
}

/// `Filter::wait_for_slot` as the same kind of operation, with the same use of `wait`.
template <class Executor, class CompletionToken>
auto async_wait_for_slot(http::Admission admission, const WaitOptions& options, WaitHandle& wait,
                         const Executor& executor, CompletionToken&& token) {
  return detail::async_admission<Executor, CompletionToken>(
      executor, token, [admission = std::move(admission), options, &wait](auto done) mutable {
        wait = http::Filter::wait_for_slot(std::move(admission), options, std::move(done));
      });
}

/// Cancels a wait if the client closes the connection, or only its sending half. Call it on the
/// socket's executor once the wait has started. `owner` is what the socket is a part of.
///
/// It reads nothing and need not be undone: it ends when the client sends more, or the socket is
/// closed. So a client that has pipelined its next request is not watched.
template <class Socket>
void cancel_on_disconnect(Socket& socket, std::weak_ptr<const void> owner, WaitHandle wait) {
  socket.async_wait(boost::asio::socket_base::wait_read,
                    [&socket, owner = std::move(owner),
                     wait = std::move(wait)](const boost::system::error_code& error) {
                      const std::shared_ptr<const void> alive = owner.lock();
                      if (error || !alive) return;
                      if (detail::has_hung_up(socket.native_handle())) wait.cancel();
                    });
}

/// Adds the admission's headers to a response. Call it once, after setting your own.
template <class Fields>
void add_headers(const http::Admission& admission,
                 boost::beast::http::response_header<Fields>& response) {
  admission.for_each_header([&response](std::string_view name, std::string_view value) {
    const boost::beast::string_view field(name.data(), name.size());
    // Browsers reject two of these. The others are the filter's alone, or lists.
    if (boost::beast::iequals(field, "Access-Control-Allow-Origin")) response.erase(field);
    response.insert(field, boost::beast::string_view(value.data(), value.size()));
  });
}

/// The whole response to a request that the filter has `answered`, such as a refusal.
template <class Body, class Fields>
boost::beast::http::response<boost::beast::http::string_body> make_answer(
    const http::Admission& admission, const boost::beast::http::request<Body, Fields>& request) {
  boost::beast::http::response<boost::beast::http::string_body> response;
  response.version(request.version());
  response.result(static_cast<unsigned>(admission.status()));
  response.keep_alive(request.keep_alive());
  add_headers(admission, response);
  response.body() = admission.body();
  if (response.result() != boost::beast::http::status::no_content) response.prepare_payload();
  if (request.method() == boost::beast::http::verb::head) response.body().clear();
  return response;
}

}  // namespace tilegate::beast
