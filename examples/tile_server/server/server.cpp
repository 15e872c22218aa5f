// The one source file that compiles Beast.

#include "server/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstdio>
#include <stdexcept>

#include "gatekeeper.hpp"
#include "host/endpoint.hpp"
#include "host/standalone.hpp"
#include "server/connection.hpp"
#include "server/crawl.hpp"
#include "server/page_settings.hpp"
#include "server/render_pool.hpp"
#include "service/assets.hpp"
#include "service/map_service.hpp"

namespace tile_server {
namespace {

using asio::ip::tcp;
using boost::system::error_code;
using tilegate::host::Endpoint;

constexpr std::size_t kMaxConnections = 4096;
constexpr unsigned kCrawledTilesForEachWorker = 32;

class Server {
 public:
  Server(asio::io_context& io, const Settings& settings, const Map& map, Filter& filter)
      : settings_(settings),
        filter_(filter),
        extent_(settings.dataset.empty() ? std::nullopt : std::optional(map.extent())),
        pool_(map, settings.workers, settings.queue),
        acceptor_(listen(io)),
        signals_(io, SIGHUP, SIGINT, SIGTERM) {
    const tcp::endpoint local = acceptor_.local_endpoint();
    const Endpoint bound = {local.address().to_string(), local.port()};
    tilegate::host::print_line(stdout, fmt::format("Listening on http://{}/", bound.to_string()));
    await_signal();
  }

 private:
  tilegate::host::BeastAcceptor listen(asio::io_context& io) try {
    const std::optional<Endpoint> wanted = Endpoint::parse(settings_.listen);
    if (!wanted) throw std::invalid_argument(Endpoint::kSyntax);
    return {io, *wanted, kMaxConnections, [this](tcp::socket socket, const auto& peer) {
              return std::make_shared<Connection>(
                  std::move(socket), peer, settings_.timeout,
                  [this](const std::shared_ptr<Exchange>& exchange) { route(exchange); });
            }};
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}: {}", settings_.listen, error.what()));
  }

  void route(const std::shared_ptr<Exchange>& exchange) {
    const http::verb method = exchange->request().method();
    if (method != http::verb::get && method != http::verb::head && method != http::verb::options) {
      Response response = to_response(Reply::text(405, "Use GET."));
      response.set(http::field::allow, "GET, HEAD, OPTIONS");
      return exchange->send(std::move(response));
    }
    const std::string_view target = view_of(exchange->request().target());
    const std::string_view path = target.substr(0, target.find('?'));
    if (std::optional<Reply> file = find_page_file(path)) {
      Response response = to_response(*std::move(file));
      response.set("Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:");
      return exchange->send(std::move(response));
    }
    if (path == kPageSettingsPath) {
      const std::string_view host = view_of(exchange->request()[http::field::host]);
      return exchange->send(to_response(page_settings(filter_, host, extent_)));
    }
    if (path == "/metrics") return scrape(exchange);
    if (without_unpooled_prefix(path) == kCrawlPath) return crawl(exchange);
    admit_and_render(filter_, pool_, exchange);
  }

  /// The page asks for two batches at a time, and those must leave room in the queue.
  void crawl(const std::shared_ptr<Exchange>& page) {
    const unsigned size =
        std::max(std::min(kCrawledTilesForEachWorker * settings_.workers, settings_.queue / 3), 1U);
    const auto batch = std::make_shared<Crawl>(page, size);
    for (unsigned i = 0; i < size; ++i) admit_and_render(filter_, pool_, batch->tile(crawled_++));
  }

  void scrape(const std::shared_ptr<Exchange>& exchange) {
    auto home =
        asio::prefer(exchange->socket().get_executor(), asio::execution::outstanding_work.tracked);
    asio::post(scraper_, [this, home, asker = exchange]() mutable {
      asio::post(home, [asker = std::move(asker), reply = metrics_reply(filter_)]() mutable {
        asker->send(to_response(std::move(reply)));
      });
    });
  }

  void await_signal() {
    signals_.async_wait([this](error_code, int signal) {
      if (signal != SIGHUP) return stop();
      // The filter logs the result.
      asio::post(reloader_, [this] { filter_.reload().IgnoreError(); });
      await_signal();
    });
  }

  /// Admitted requests are paid for, so they are still answered. Those that still wait are
  /// refused. A second signal is fatal.
  void stop() {
    signals_.remove(SIGINT);
    signals_.remove(SIGTERM);
    acceptor_.stop();
    filter_.queue()->close();
  }

  const Settings& settings_;
  Filter& filter_;
  std::optional<Box> extent_;
  RenderPool pool_;
  std::size_t crawled_ = 0;
  asio::thread_pool reloader_{1};
  asio::thread_pool scraper_{1};
  tilegate::host::BeastAcceptor acceptor_;
  asio::signal_set signals_;
};

}  // namespace

absl::Status run_server(const Settings& settings, const Map& map) {
  // First, so that it outlives every thread that posts to it, the store's included.
  asio::io_context io(1);
  absl::StatusOr<Filter> filter =
      tilegate::host::start_filter(settings.filter, [&](tilegate::http::FilterOptions& options) {
        options.load.amend = [threads = settings.workers](tilegate::PolicyDefinition& policy) {
          size_pool(policy, threads);
        };
      });
  if (!filter.ok()) return filter.status();
  Server server(io, settings, map, *filter);
  io.run();
  return absl::OkStatus();
}

}  // namespace tile_server
