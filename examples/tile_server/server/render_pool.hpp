#pragma once

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <string>
#include <utility>

#include "drawing/map.hpp"
#include "server/exchange.hpp"
#include "service/map_service.hpp"

namespace tile_server {

/// Draws on threads of its own, so that connections never wait for GDAL. Call it on the one thread
/// that runs them.
class RenderPool {
 public:
  RenderPool(const Map& map, unsigned workers, unsigned queue)
      : map_(map), capacity_(std::size_t{workers} + queue), threads_(workers) {}

  bool is_full() const { return jobs_ >= capacity_; }

  /// Calls `done(Reply)` on the exchange's executor. `tail` is the end of the request's target that
  /// follows a key's prefix, if there is one. The URLs that the map announces keep that prefix.
  template <class Done>
  void render(Exchange& exchange, std::string_view tail, Done done) {
    ++jobs_;
    const std::string_view whole = view_of(exchange.request().target());
    asio::post(
        threads_,
        [this,
         origin = origin_of(exchange.request()).append(whole.substr(0, whole.size() - tail.size())),
         target = std::string(tail),
         home = asio::prefer(exchange.socket().get_executor(),
                             asio::execution::outstanding_work.tracked),
         done = std::move(done)]() mutable {
          asio::post(home, [this, done = std::move(done),
                            reply = serve_map(map_, origin, target)]() mutable {
            --jobs_;
            done(std::move(reply));
          });
        });
  }

 private:
  static std::string origin_of(const Request& request) {
    return (request["X-Forwarded-Proto"] == "https" ? "https://" : "http://") +
           std::string(request[http::field::host]);
  }

  const Map& map_;
  std::size_t capacity_;
  std::size_t jobs_ = 0;
  asio::thread_pool threads_;
};

}  // namespace tile_server
