#include "errand.hpp"

#include <sys/eventfd.h>

#include <mutex>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace tilegate::nginx {
namespace {

/// A worker that is told to quit does so once it has no timer, so a waiting request keeps one.
void keep_worker_alive(ngx_event_t* timer) noexcept { ngx_event_add_timer(timer, 60'000); }

}  // namespace

/// The request's share of an errand, which lives in its pool.
struct Errand::Hold {
  ~Hold() {
    if (errand) errand->release();
  }

  std::shared_ptr<Errand> errand;
};

/// Finished errands, oldest first. They link to each other, so adding one cannot fail.
struct Errand::Inbox {
  std::mutex mutex;
  ngx_connection_t* bell = nullptr;  // The eventfd; null once the worker exits.
  std::shared_ptr<Errand> first;
  Errand* last = nullptr;
};

Errand::Inbox& Errand::inbox() {
  static Inbox& only = *new Inbox;  // Never destroyed: a thread may finish during the exit.
  return only;
}

void Errand::start_listening(ngx_log_t* log) {
  const int descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  ngx_connection_t* const bell = ngx_get_connection(descriptor, log);
  if (bell == nullptr) throw std::runtime_error("one more of worker_connections is needed");
  bell->read->handler = on_inbox_ready;
  bell->read->log = log;
  bell->write->log = log;
  inbox().bell = bell;
  if (ngx_handle_read_event(bell->read, 0) != NGX_OK) {
    throw std::runtime_error("cannot watch an eventfd");
  }
}

void Errand::stop_listening() noexcept {
  const std::lock_guard guard(inbox().mutex);
  if (inbox().bell != nullptr) ngx_close_connection(std::exchange(inbox().bell, nullptr));
}

void Errand::finish() noexcept {
  if (!one_arrived_.exchange(true)) return;
  Inbox& box = inbox();
  const std::lock_guard guard(box.mutex);
  if (box.bell == nullptr) return;
  Errand* const previous = std::exchange(box.last, this);
  (previous != nullptr ? previous->next_ : box.first) = weak_from_this().lock();
  if (previous == nullptr) eventfd_write(box.bell->fd, 1);
}

bool Errand::suspend(ngx_http_request_t* r, ngx_http_event_handler_pt resume) {
  if (one_arrived_.exchange(true)) return false;
  make_in_pool<Hold>(r->pool).errand = shared_from_this();
  request_ = r;
  resume_ = resume;
  timer_.handler = keep_worker_alive;
  timer_.data = r->connection;  // What nginx's debug log takes it for.
  timer_.log = r->connection->log;
  keep_worker_alive(&timer_);
  r->read_event_handler = ngx_http_test_reading;  // Ends the request if the client hangs up.
  r->write_event_handler = ngx_http_request_empty_handler;
  return true;
}

void Errand::on_inbox_ready(ngx_event_t* event) noexcept {
  eventfd_t rings = 0;
  eventfd_read(static_cast<ngx_connection_t*>(event->data)->fd, &rings);
  std::unique_lock lock(inbox().mutex);
  std::shared_ptr<Errand> errand = std::move(inbox().first);
  inbox().last = nullptr;
  lock.unlock();
  for (; errand; errand = std::move(errand->next_)) errand->wake();
}

void Errand::wake() noexcept {
  ngx_http_request_t* const r = request_;
  if (r == nullptr) return;
  release();
  ngx_connection_t* const connection = r->connection;
  ngx_http_set_log_request(connection->log, r);
  r->read_event_handler = ngx_http_block_reading;
  r->write_event_handler = resume_;
  resume_(r);
  ngx_http_run_posted_requests(connection);
}

void Errand::release() noexcept {
  request_ = nullptr;
  if (timer_.timer_set) ngx_event_del_timer(&timer_);
}

}  // namespace tilegate::nginx
