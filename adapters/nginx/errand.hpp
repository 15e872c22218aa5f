#pragma once

#include <atomic>
#include <memory>

#include "nginx.hpp"

namespace tilegate::nginx {

/// Work that another thread does for a request. A subclass holds the result.
///
/// That thread and the request share it, so either may end first. Only `finish` is thread-safe.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  /// Opens and closes the worker's eventfd, through which `finish` reaches the event loop.
  static void start_listening(ngx_log_t* log);
  static void stop_listening() noexcept;

  /// Call it once, when the result is in place.
  void finish() noexcept;

  /// Call it once, when the work has been started. False if it is finished already. Otherwise the
  /// event loop calls `resume` when it is, unless the request has ended by then.
  [[nodiscard]] bool suspend(ngx_http_request_t* r, ngx_http_event_handler_pt resume);

 private:
  struct Hold;
  struct Inbox;

  static Inbox& inbox();
  static void on_inbox_ready(ngx_event_t* event) noexcept;
  void wake() noexcept;
  void release() noexcept;

  std::atomic<bool> one_arrived_{false};   // Of `finish` and `suspend`; the second one acts.
  std::shared_ptr<Errand> next_;           // In the inbox.
  ngx_http_request_t* request_ = nullptr;  // Null unless it waits.
  ngx_http_event_handler_pt resume_ = nullptr;
  ngx_event_t timer_ = {};
};

}  // namespace tilegate::nginx
