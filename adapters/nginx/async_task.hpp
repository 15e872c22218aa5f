#pragma once

#include <atomic>
#include <memory>

#include "nginx.hpp"

namespace tilegate::nginx {

/// Work that another thread does for a request. A subclass holds the result.
///
/// That thread and the request share it, so either may end first. Only `finish` is thread-safe.
class AsyncTask : public std::enable_shared_from_this<AsyncTask> {
 public:
  /// Opens and closes the worker's eventfd, through which `finish` reaches the event loop.
  static void open_queue(ngx_log_t* log);
  static void close_queue() noexcept;

  /// Call it once, when the result is in place.
  void finish() noexcept;

  /// Call it once, when the work has been started. False if it is finished already. Otherwise the
  /// event loop calls `resume` when it is, unless the request has ended by then.
  [[nodiscard]] bool suspend(ngx_http_request_t* r, ngx_http_event_handler_pt resume);

 private:
  struct RequestRef;
  struct CompletionQueue;

  static CompletionQueue& completions();
  static void on_completions(ngx_event_t* event) noexcept;
  void resume_request() noexcept;
  void detach_request() noexcept;

  std::atomic<bool> first_call_made_{false};  // Whichever of `finish` and `suspend` is second acts.
  std::shared_ptr<AsyncTask> next_;           // In the completion queue.
  ngx_http_request_t* request_ = nullptr;     // Null unless it waits.
  ngx_http_event_handler_pt resume_ = nullptr;
  ngx_event_t timer_ = {};
};

}  // namespace tilegate::nginx
