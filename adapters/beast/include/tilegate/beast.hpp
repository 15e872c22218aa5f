#pragma once

// `http::Filter` for a Boost.Beast server. Needs `tilegate::beast`.
//
//   tilegate::beast::async_admit(filter, tilegate::beast::Request(request, peer), executor,
//                                [&](tilegate::http::Admission admission) {
//     if (admission.answered()) return send(tilegate::beast::make_answer(admission, request));
//     auto response = render(request);
//     tilegate::beast::add_headers(admission, response);
//     send(std::move(response));
//   });

#include <absl/container/inlined_vector.h>

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tilegate/http/filter.hpp"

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
/// and never waits for the store. The handler runs on its associated executor, by default
/// `executor`, and never within this call; until then both count as having work.
///
/// `filter` and `request` need only last until the operation starts: for a callback, this call.
template <class Executor, class CompletionToken>
auto async_admit(const http::Filter& filter, const http::Request& request, const Executor& executor,
                 CompletionToken&& token) {
  const auto start = [&filter, request, executor](auto handler) {
    constexpr auto kTracked = boost::asio::execution::outstanding_work.tracked;
    auto home = boost::asio::get_associated_executor(handler, executor);
    // Shared, because a `std::function` must be copyable and a handler need not be.
    auto waiting = std::make_shared<decltype(handler)>(std::move(handler));
    filter.admit(request, [waiting, work = boost::asio::prefer(executor, kTracked),
                           home = boost::asio::prefer(home, kTracked)](http::Admission admission) {
      boost::asio::post(home,
                        [resume = std::move(*waiting), admission = std::move(admission)]() mutable {
                          std::move(resume)(std::move(admission));
                        });
    });
  };
  return boost::asio::async_initiate<CompletionToken, void(http::Admission)>(start, token);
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
