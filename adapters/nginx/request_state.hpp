#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "async_task.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::nginx {

/// How far a request has come. It is found through the request's pool, since an internal redirect
/// clears a module's context.
class RequestState {
 public:
  /// Of the client's request that `r` is or belongs to; null if the module has not seen that.
  static RequestState* of(const ngx_http_request_t* r) noexcept {
    return find_in_pool<RequestState>(r->main->pool);
  }

  RequestState() {}  // `= default` would zero the admission's room.
  RequestState(const RequestState&) = delete;
  RequestState& operator=(const RequestState&) = delete;
  ~RequestState() { abandon_wait(); }

  /// Starts a wait. `start` takes the filter's callback, and returns the handle. Returns false if
  /// `admission` is set already. Otherwise the event loop calls `resume`, which calls `end_wait`.
  template <typename Start>
  bool wait(ngx_http_request_t* r, ngx_http_event_handler_pt resume, Start start) {
    awaited_ = std::make_shared<Awaited>();
    handle_ = start([awaited = awaited_](http::Admission decided) {
      awaited->admission = std::move(decided);
      awaited->has_arrived = true;
      awaited->finish();
    });
    admission.reset();
    if (awaited_->suspend(r, resume)) return true;
    end_wait();
    return false;
  }

  /// Does nothing unless a wait has just ended.
  void end_wait() noexcept {
    if (!awaited_) return;
    admission = std::exchange(awaited_->admission, std::nullopt);
    awaited_.reset();
  }

  /// For a request that ends while it waits. It is not billed.
  void abandon_wait() noexcept {
    if (!awaited_) return;
    handle_.cancel();
    if (!awaited_->has_arrived) return;
    awaited_->refund();
    end_wait();
  }

  bool asked_for_body = false;
  std::optional<http::Admission> admission;  ///< Empty until it is decided, and during a wait.

  // For slots.cpp: what it has replaced with handlers of its own.
  ngx_http_handler_pt content_handler = nullptr;
  ngx_int_t (*create_request)(ngx_http_request_t*) = nullptr;
  void (*finalize_request)(ngx_http_request_t*, ngx_int_t) = nullptr;
  bool holds_upstream_back = false;
  bool upstream_is_running = false;

 private:
  struct Awaited : AsyncTask {
    ~Awaited() { refund(); }

    /// The admission may arrive just as the client leaves.
    void refund() {
      if (admission) admission->settle({NGX_HTTP_CLIENT_CLOSED_REQUEST, true, false});
    }

    std::optional<http::Admission> admission;
    std::atomic<bool> has_arrived{false};
  };

  std::shared_ptr<Awaited> awaited_;
  WaitHandle handle_;
};

}  // namespace tilegate::nginx
