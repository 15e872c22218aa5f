// Answers a scrape. That reads the store, so it runs on one of nginx's threads.

#include <string>

#include "async_task.hpp"
#include "module.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::nginx {
namespace {

struct Scrape : AsyncTask {
  const http::Filter* filter = nullptr;  // nginx ends its threads before the filter is closed.
  absl::StatusOr<std::string> text;
  ngx_thread_task_t task = {};
  std::shared_ptr<Scrape> self;  // For as long as nginx has the task.
};

void run_scrape(void* context, ngx_log_t* log) noexcept {
  auto& scrape = *static_cast<Scrape*>(context);
  guarded(log, false, [&] { return (scrape.text = scrape.filter->metrics()).ok(); });
  scrape.finish();
}

void release_scrape(ngx_event_t* event) noexcept {
  const std::shared_ptr<Scrape> last = std::move(static_cast<Scrape*>(event->data)->self);
}

ngx_int_t send_scrape(ngx_http_request_t* r) noexcept {
  const Scrape& scrape = **find_in_pool<std::shared_ptr<Scrape>>(r->pool);
  if (scrape.text.ok()) return respond(r, NGX_HTTP_OK, kMetricsContentType, *scrape.text);
  report(NGX_LOG_ERR, r->connection->log, detail::from_absl(scrape.text.status().message()));
  return NGX_HTTP_INTERNAL_SERVER_ERROR;
}

void resume_scrape(ngx_http_request_t* r) noexcept { ngx_http_finalize_request(r, send_scrape(r)); }

ngx_int_t start_scrape(ngx_http_request_t* r) {
  auto& scrape = make_in_pool<std::shared_ptr<Scrape>>(r->pool);
  scrape = std::make_shared<Scrape>();
  scrape->filter = &filter_of(r);
  scrape->task.ctx = scrape.get();
  scrape->task.handler = run_scrape;
  scrape->task.event.data = scrape.get();
  scrape->task.event.handler = release_scrape;
  if (ngx_thread_task_post(main_settings(r).scrape_threads, &scrape->task) != NGX_OK) {
    return NGX_HTTP_SERVICE_UNAVAILABLE;
  }
  scrape->self = scrape;
  if (!scrape->suspend(r, resume_scrape)) return send_scrape(r);
  ++r->main->count;
  return NGX_DONE;
}

}  // namespace

ngx_int_t serve_metrics(ngx_http_request_t* r) noexcept {
  if (r != r->main || (r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD)) == 0) {
    return NGX_HTTP_NOT_ALLOWED;
  }
  return guarded<ngx_int_t>(r->connection->log, NGX_HTTP_INTERNAL_SERVER_ERROR,
                            [&] { return start_scrape(r); });
}

}  // namespace tilegate::nginx
