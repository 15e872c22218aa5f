#pragma once

// How a server uses tilegate: open a filter, admit before the work, settle after it, and report.

#include <cstdio>
#include <memory>
#include <string>
#include <utility>

#include "server/cors.hpp"
#include "server/exchange.hpp"
#include "server/render_pool.hpp"
#include "server/server.hpp"
#include "server/store_log.hpp"
#include "tilegate/beast.hpp"

namespace tile_server {

using tilegate::http::Admission;
using tilegate::http::Filter;

inline void print_warnings(const tilegate::Diagnostics& diagnostics) {
  for (const tilegate::Diagnostic& found : diagnostics.all()) {
    if (found.severity != tilegate::Severity::warning) continue;
    std::fprintf(stderr, "%s\n", found.to_string().c_str());
  }
}

inline void announce(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

inline void report_reload(const absl::Status& status, const tilegate::Diagnostics& diagnostics) {
  print_warnings(diagnostics);
  if (status.ok()) return announce("Reloaded the policy");
  std::fprintf(stderr, "%s\nThe old policy stays in force\n",
               std::string(status.message()).c_str());
}

inline absl::StatusOr<Filter> open_filter(const Settings& settings) {
  tilegate::Diagnostics diagnostics;
  tilegate::http::FilterOptions options;
  options.load.diagnostics = &diagnostics;
  options.metrics = tilegate::MetricsOptions{settings.metrics_file};
  if (!settings.audit.empty()) options.audit = tilegate::AuditOptions{settings.audit};
  options.watch_policy = settings.watch;
  options.on_reload = report_reload;
  options.on_log = [](tilegate::LogLevel, std::string_view line) { log_line(line); };
  absl::StatusOr<Filter> filter = Filter::open(settings.policy, settings.store, options);
  print_warnings(diagnostics);
  if (filter.ok()) filter->upkeep();  // Watches from now on, not only from the first request.
  return filter;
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

  Response response = to_response(std::move(reply));
  allow_origin(admission.decision(), exchange.request(), response);
  tilegate::beast::add_headers(admission, response);
  exchange.send(std::move(response));
}

inline void admit_and_render(const Filter& filter, RenderPool& pool,
                             const std::shared_ptr<Exchange>& exchange) {
  const tilegate::beast::Request request(exchange->request(), exchange->peer());
  tilegate::beast::async_admit(
      filter, request, exchange->executor(), [&pool, exchange](Admission admission) {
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
        pool.render(*exchange, [exchange, admission = std::move(admission)](Reply reply) mutable {
          settle_and_send(*exchange, std::move(admission), std::move(reply), /*work_began=*/true);
        });
      });
}

}  // namespace tile_server
