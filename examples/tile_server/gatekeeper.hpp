#pragma once

// How a server uses tilegate: admit or wait before the work, settle and finish after it, and serve
// the metrics.

#include <memory>
#include <string>
#include <utility>

#include "server/cors.hpp"
#include "server/exchange.hpp"
#include "server/render_pool.hpp"
#include "tilegate/beast.hpp"

namespace tile_server {

using tilegate::http::Admission;
using tilegate::http::Filter;

/// The pool that stands for this server's threads has as many slots as there are of them.
inline void size_pool(tilegate::PolicyDefinition& policy, unsigned threads) {
  for (tilegate::Pool& pool : policy.pools) {
    if (pool.name == "renderer") pool.slots = threads;
  }
}

/// Blocks on the store.
inline Reply metrics_reply(const Filter& filter) {
  absl::StatusOr<std::string> text = filter.metrics();
  if (!text.ok()) return Reply::text(501, std::string(text.status().message()));
  return {200, tilegate::kMetricsContentType, *std::move(text)};
}

/// Settling comes first, so that the headers show what was charged in the end.
inline void settle_and_send(Exchange& exchange, Admission admission, Reply reply, bool work_began) {
  tilegate::Result result;
  result.status = reply.status;
  result.failed = !work_began;
  result.work_began = work_began;
  admission.settle(result);
  admission.finish();  // The next request gets the slot, however slowly this client reads.

  Response response = to_response(std::move(reply));
  allow_origin(admission.decision(), exchange.request(), response);
  tilegate::beast::add_headers(admission, response);
  exchange.send(std::move(response));
}

inline void admit_and_render(const Filter& filter, RenderPool& pool,
                             const std::shared_ptr<Exchange>& exchange) {
  const tilegate::beast::Request request(exchange->request(), exchange->peer());
  asio::ip::tcp::socket& socket = exchange->socket();
  tilegate::WaitHandle wait;
  tilegate::beast::async_admit_or_wait(
      filter, request, {}, wait, socket.get_executor(), [&pool, exchange](Admission admission) {
        if (admission.answered()) {
          return exchange->send(tilegate::beast::make_answer(admission, exchange->request()));
        }
        if (exchange->request().method() == http::verb::options) {
          return settle_and_send(*exchange, std::move(admission), Reply::text(200, "Use GET."),
                                 /*work_began=*/false);
        }
        if (pool.is_full()) {
          return settle_and_send(*exchange, std::move(admission),
                                 Reply::text(503, "The server is busy."), /*work_began=*/false);
        }
        const std::string_view target =
            admission.without_key_prefix(view_of(exchange->request().target()));
        pool.render(*exchange, target,
                    [exchange, admission = std::move(admission)](Reply reply) mutable {
                      settle_and_send(*exchange, std::move(admission), std::move(reply),
                                      /*work_began=*/true);
                    });
      });
  if (filter.waiting_enabled()) tilegate::beast::cancel_on_disconnect(socket, exchange, wait);
}

}  // namespace tile_server
