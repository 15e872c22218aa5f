#include "async_task.hpp"

#include <sys/eventfd.h>

#include <stdexcept>
#include <system_error>
#include <utility>

#include "store/mutex.hpp"

namespace tilegate::nginx {
namespace {

/// A worker that is told to quit does so once it has no timer, so a waiting request keeps one.
void keep_worker_alive(ngx_event_t* timer) noexcept { ngx_event_add_timer(timer, 60'000); }

}  // namespace

/// Lives in the request's pool, and detaches the task when the request ends.
struct AsyncTask::RequestRef {
  ~RequestRef() {
    if (task) task->detach_request();
  }

  std::shared_ptr<AsyncTask> task;
};

/// Finished tasks, oldest first. They link to each other, so adding one cannot fail.
struct AsyncTask::CompletionQueue {
  std::shared_ptr<AsyncTask> take_all() {
    const detail::MutexLock lock(mutex);
    last = nullptr;
    return std::move(first);
  }

  detail::Mutex mutex;
  /// The eventfd; null once the worker exits.
  ngx_connection_t* notifier ABSL_GUARDED_BY(mutex) = nullptr;
  std::shared_ptr<AsyncTask> first ABSL_GUARDED_BY(mutex);
  AsyncTask* last ABSL_GUARDED_BY(mutex) = nullptr;
};

AsyncTask::CompletionQueue& AsyncTask::completions() {
  // Never destroyed, since a thread may finish its task while the process exits.
  static CompletionQueue& only = *new CompletionQueue;
  return only;
}

void AsyncTask::open_queue(ngx_log_t* log) {
  const int descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  ngx_connection_t* const notifier = ngx_get_connection(descriptor, log);
  if (notifier == nullptr) throw std::runtime_error("one more of worker_connections is needed");
  notifier->read->handler = on_completions;
  notifier->read->log = log;
  notifier->write->log = log;
  CompletionQueue& queue = completions();
  const detail::MutexLock lock(queue.mutex);
  queue.notifier = notifier;
  if (ngx_handle_read_event(notifier->read, 0) != NGX_OK) {
    throw std::runtime_error("cannot watch an eventfd");
  }
}

void AsyncTask::close_queue() noexcept {
  CompletionQueue& queue = completions();
  const detail::MutexLock lock(queue.mutex);
  if (queue.notifier != nullptr) ngx_close_connection(std::exchange(queue.notifier, nullptr));
}

void AsyncTask::finish() noexcept {
  if (!first_call_made_.exchange(true)) return;
  CompletionQueue& queue = completions();
  const detail::MutexLock lock(queue.mutex);
  if (queue.notifier == nullptr) return;
  AsyncTask* const previous = std::exchange(queue.last, this);
  (previous != nullptr ? previous->next_ : queue.first) = weak_from_this().lock();
  if (previous == nullptr) eventfd_write(queue.notifier->fd, 1);
}

bool AsyncTask::suspend(ngx_http_request_t* r, ngx_http_event_handler_pt resume) {
  if (first_call_made_.exchange(true)) return false;
  make_in_pool<RequestRef>(r->pool).task = shared_from_this();
  request_ = r;
  resume_ = resume;
  timer_.handler = keep_worker_alive;
  timer_.data = r->connection;  // What nginx's debug log takes it for.
  timer_.log = r->connection->log;
  keep_worker_alive(&timer_);
  r->read_event_handler = ngx_http_test_reading;  // Ends the request if the client hangs up.
  r->write_event_handler = ngx_http_request_empty_handler;
  // It may have hung up already, and there is only one event for that.
  if (ngx_event_t* const read = r->connection->read; read->ready && !read->posted) {
    read->posted = 1;
    ngx_queue_insert_tail(&ngx_posted_events, &read->queue);
  }
  return true;
}

void AsyncTask::on_completions(ngx_event_t* event) noexcept {
  eventfd_t count = 0;
  eventfd_read(static_cast<ngx_connection_t*>(event->data)->fd, &count);
  for (auto task = completions().take_all(); task; task = std::move(task->next_)) {
    task->resume_request();
  }
}

void AsyncTask::resume_request() noexcept {
  ngx_http_request_t* const r = request_;
  if (r == nullptr) return;
  detach_request();
  ngx_connection_t* const connection = r->connection;
  ngx_http_set_log_request(connection->log, r);
  r->read_event_handler = ngx_http_block_reading;
  r->write_event_handler = resume_;
  resume_(r);
  ngx_http_run_posted_requests(connection);
}

void AsyncTask::detach_request() noexcept {
  request_ = nullptr;
  if (timer_.timer_set) ngx_event_del_timer(&timer_);
}

}  // namespace tilegate::nginx
